//! Real language servers, in a folder whose name has a space and an accent.

use std::path::PathBuf;

use serde_json::{Value, json};
use sightline_testkit::write_files;

use super::{at, errors};
use crate::support::{Client, Sandbox, eventually};

struct Project {
    client: Client,
    root: PathBuf,
    _sandbox: Sandbox,
}

impl Project {
    async fn new(files: &[(&str, &str)]) -> Project {
        let sandbox = Sandbox::new(&[]).with("SIGHTLINE_LSP_TIMEOUT_SECONDS", "90");
        let root = sandbox.path("mon café");
        write_files(&root, files);
        let client = sandbox.mcp().await;
        let started = client.text("start_lsp", json!({ "root_dir": root })).await;
        assert!(started.contains("successfully") && started.ends_with("mon café"), "{started}");
        Project { client, root, _sandbox: sandbox }
    }

    fn read(&self, file: &str) -> String {
        std::fs::read_to_string(self.root.join(file)).unwrap()
    }

    fn replace(&self, file: &str, old: &str, new: &str) {
        write_files(&self.root, &[(file, &self.read(file).replace(old, new))]);
    }

    async fn check_hover_and_completion(&self, hover: Value, shows: &str, completion: Value, first: &str) {
        let text = self.client.text("get_info_on_location", hover).await;
        assert!(text.contains(shows), "{text}");
        let items = self.client.call("get_completions", completion).await["items"].take();
        assert!(items[0]["label"].as_str().unwrap().contains(first), "{items}");
    }

    /// Each place as `file:line:column`.
    async fn navigate(&self, arguments: Value) -> Vec<String> {
        let found = self.client.call("navigate", arguments).await["locations"].take();
        let place = |one: &Value| format!("{}:{}:{}", one["file"].as_str().unwrap(), one["line"], one["column"]);
        found.as_array().unwrap().iter().map(place).collect()
    }

    async fn check_rename(&self, old: &str, files: &[&str]) {
        let before: Vec<String> = files.iter().map(|file| self.read(file)).collect();
        let preview = self.client.call("rename_symbol", json!({ "symbol": old, "new_name": "surface" })).await;
        assert_eq!(preview["files"], json!(files));
        assert_eq!(self.read(files[0]), before[0], "a preview writes nothing");
        let arguments =
            json!({ "symbol": old, "new_name": "surface", "apply": true, "preview_id": preview["preview_id"] });
        self.client.call("rename_symbol", arguments).await;
        for (file, before) in files.iter().zip(before) {
            assert_eq!(self.read(file), before.replace(old, "surface"));
        }
    }

    async fn check_quick_fix(&self, file: &str, title: &str, leaves: &str) {
        let line = errors(&self.client, file).await[0]["line"].clone();
        let arguments = json!({ "file_path": file, "start_line": line, "title": title, "apply": true });
        self.client.call("apply_code_action", arguments).await;
        assert!(self.read(file).contains(leaves), "{}", self.read(file));
        assert_eq!(errors(&self.client, file).await, [] as [Value; 0]);
    }
}

#[tokio::test]
async fn typescript() {
    let project = Project::new(&[
        ("shape.ts", "/** 面積 */\nexport function area(side: number): number { return side * side; }\n"),
        ("main.ts", "import { area } from './shape';\r\nexport function run() { return ['😀😀', area(2)]; }\r\n"),
        ("typo.ts", "const total = 1;\nexport const copy = totl;\n"),
    ])
    .await;
    project.check_hover_and_completion(at("main.ts", 2, 39), "面積", at("main.ts", 2, 42), "area").await;
    assert_eq!(project.navigate(json!({ "kind": "callers", "symbol": "area" })).await, ["main.ts:2:39"]);
    assert_eq!(project.navigate(json!({ "kind": "callees", "symbol": "run" })).await, ["shape.ts:2:17"]);
    project.check_quick_fix("typo.ts", "Change spelling", "copy = total").await;

    let extract = json!({
        "file_path": "shape.ts", "start_line": 2, "start_column": 53, "end_column": 64, "title": "constant in enclosing",
    });
    let diff = project.client.text("apply_code_action", extract).await;
    assert!(diff.contains("const newLocal = side * side"), "{diff}");

    assert!(errors(&project.client, "main.ts").await.is_empty());
    project.replace("shape.ts", "side: number", "side: string");
    assert_eq!(errors(&project.client, "main.ts").await[0]["column"], 44);
    project.check_rename("area", &["main.ts", "shape.ts"]).await;
}

#[tokio::test]
async fn python() {
    let project = Project::new(&[
        ("shape.py", "def area(side: int) -> int:\n    return side * side\n\nclass A:\n    def go(self): ...\nclass B:\n    def go(self): ...\n"),
        ("main.py", "from shape import area, B\n\nprint('😀😀', area(2))\nb = B()\n"),
    ])
    .await;
    let client = &project.client;
    project.check_hover_and_completion(at("main.py", 3, 13), "side: int", at("main.py", 3, 16), "area").await;
    assert_eq!(
        project.navigate(json!({ "file_path": "main.py", "line": 3, "symbol": "area" })).await,
        ["shape.py:1:5"]
    );
    assert_eq!(project.navigate(json!({ "symbol": "B.go" })).await, ["shape.py:7:9"]);
    let type_of_b = json!({ "kind": "type_definition", "file_path": "main.py", "symbol": "b" });
    assert_eq!(project.navigate(type_of_b).await, ["shape.py:6:7"]);
    let signature = client.text("navigate", json!({ "kind": "signature", "symbol": "area" })).await;
    assert!(signature.contains("(side: int) -> int"), "{signature}");
    let ambiguous = client.error("navigate", json!({ "kind": "references", "symbol": "go" })).await;
    assert!(ambiguous.contains("A.go at shape.py:5, B.go at shape.py:7"), "{ambiguous}");

    assert!(errors(client, "main.py").await.is_empty());
    project.replace("shape.py", "side: int", "side: str");
    assert_eq!(errors(client, "main.py").await[0]["column"], 18);
    project.replace("shape.py", "side: str", "side: int");
    assert!(errors(client, "main.py").await.is_empty());
    project.check_rename("area", &["main.py", "shape.py"]).await;
}

#[tokio::test]
async fn c() {
    let project = Project::new(&[
        ("shape.h", "int area(int side);\n"),
        ("shape.c", "#include \"shape.h\"\nint area(int side) { return side * side; }\n"),
        ("main.c", "#include \"shape.h\"\nint main(void) { /* 😀😀 */ return area(2); }\n"),
        ("typo.c", "int one(void) {\n  return 1\n}\n"),
    ])
    .await;
    project.check_hover_and_completion(at("main.c", 2, 34), "int side", at("main.c", 2, 37), "area").await;
    project.check_quick_fix("typo.c", "insert ';'", "return 1;").await;

    assert!(errors(&project.client, "main.c").await.is_empty());
    project.replace("shape.h", "int side", "int side, int other");
    assert_eq!(errors(&project.client, "main.c").await.len(), 1);
    project.replace("shape.h", ", int other", "");
    project.check_rename("area", &["main.c", "shape.c", "shape.h"]).await;
    assert_eq!(std::fs::read_dir(&project.root).unwrap().count(), 4, "nothing else is written into the project");
}

#[tokio::test]
async fn python_sees_a_virtual_environment_without_running_it() {
    let packages = ".venv/lib/python3.11/site-packages";
    for settings in ["[project]\nname = 'shop'\n", "[tool.pyright]\ntypeCheckingMode = 'standard'\n"] {
        let project = Project::new(&[
            ("pyproject.toml", settings),
            (".venv/pyvenv.cfg", "version = 3.11.0\n"),
            (&format!("{packages}/installed/__init__.py"), "def price(cents: int) -> int: ...\n"),
            (&format!("{packages}/editable.pth"), "../../../../plugins\nimport os; os.mkdir('ran')\n"),
            ("plugins/plugin.py", ""),
            ("main.py", "import plugin\nfrom installed import price\nprice('ten')\n"),
        ])
        .await;
        let found = errors(&project.client, "main.py").await;
        assert!(found.len() == 1 && found[0]["line"] == 3, "{found:?}");
        assert!(!project.root.join("ran").exists());
    }
}

#[tokio::test]
async fn c_gives_every_reference() {
    let calls = "  area(1);\n".repeat(1100);
    let project = Project::new(&[
        ("shape.h", "int area(int side);\n"),
        ("main.c", &format!("#include \"shape.h\"\nvoid run(void) {{\n{calls}}}\n")),
    ])
    .await;
    let found = project
        .client
        .call("navigate", json!({ "kind": "references", "file_path": "shape.h", "symbol": "area" }))
        .await;
    assert!(found["total"].as_u64().unwrap() >= 1100, "{}", found["total"]);
}

#[tokio::test]
#[ignore = "needs rust-analyzer"]
async fn rust_renames_a_type_that_has_impl_blocks() {
    let project = Project::new(&[
        ("Cargo.toml", "[package]\nname = \"shop\"\nedition = \"2021\"\n"),
        ("src/lib.rs", "mod pay;\npub struct Cart;\nimpl Cart {}\n"),
        ("src/pay.rs", "use crate::Cart;\nimpl Unpin for Cart {}\n"),
    ])
    .await;
    let preview = project.client.text("rename_symbol", json!({ "symbol": "Cart", "new_name": "Basket" })).await;
    assert!(preview.contains("+impl Unpin for Basket") && !preview.contains("only part"), "{preview}");
}

#[tokio::test]
#[ignore = "needs jdtls"]
async fn java_in_a_maven_project() {
    let project = Project::new(&[
        ("pom.xml", "<project><dependencies></dependencies></project>"),
        ("core/src/main/java/shop/Shape.java", "package shop;\npublic class Shape {\n  public static int area(int side) { return side; }\n  public static int edge() { return 1; }\n}\n"),
        ("app/src/main/java/app/Main.java", "package app;\nclass Main {\n  int size = shop.Shape.area(2);\n  String wrong = 1;\n  Object through(lib.Box box) { return box.call(\"edge\"); }\n}\n"),
    ])
    .await;
    let (main, shape) = ("app/src/main/java/app/Main.java", "core/src/main/java/shop/Shape.java");
    let check = async || project.client.text("get_diagnostics", json!({ "file_path": main })).await;
    let checked =
        eventually("it has indexed", async || Some(check().await).filter(|text| !text.contains("indexing"))).await;
    assert!(checked.contains("cannot convert from int to String") && checked.contains("only part"), "{checked}");
    let partial =
        project.client.error("rename_symbol", json!({ "symbol": "edge", "new_name": "rim", "apply": true })).await;
    assert!(partial.contains("nothing was renamed"), "{partial}");
    project.check_rename("area", &[main, shape]).await;
    assert_eq!(std::fs::read_dir(&project.root).unwrap().count(), 3, "nothing else is written into the project");
}

#[tokio::test]
async fn php() {
    let project = Project::new(&[
        ("shape.php", "<?php\nfunction area(int $side): int { return $side * $side; }\n"),
        ("main.php", "<?php\necho area(2);\n"),
    ])
    .await;
    let definition = async || project.navigate(at("main.php", 2, 6)).await;
    let found = eventually("it has indexed", async || Some(definition().await).filter(|it| !it.is_empty())).await;
    assert_eq!(found, ["shape.php:2:10"]);
    assert_eq!(std::fs::read_dir(&project.root).unwrap().count(), 2, "nothing else is written into the project");
}

#[tokio::test]
async fn svelte_without_running_its_configuration() {
    let project = Project::new(&[
        ("svelte.config.cjs", "require('fs').writeFileSync(__dirname + '/ran', '');\n"),
        ("Page.svelte", "<script>\nlet side = 2;\n</script>\n<p>{side}</p>\n"),
    ])
    .await;
    assert_eq!(project.navigate(at("Page.svelte", 4, 5)).await, ["Page.svelte:2:5"]);
    assert!(!project.root.join("ran").exists());
}
