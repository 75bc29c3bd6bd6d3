//! A newcomer's first questions: `overview`, and how `explore` ranks.

use serde_json::{Value, json};

use crate::support::{ADMIN_TOKEN, Client, Sandbox, strings};

const ROUTES: &str = "from flask import Flask\nfrom core.accounts import check_login\n\napp = Flask(__name__)\n\n\
    @app.post('/login')\ndef login():\n    return check_login('name', 'word')\n";
const ACCOUNTS: &str = "from core.hashing import digest\n\ndef check_login(name, word):\n    \
    \"\"\"A login is good if its password's digest is known.\"\"\"\n    return digest(word)\n";
const SHOP: &[(&str, &str)] = &[
    (".github/workflows/ci.yml", "on: push\njobs: { a: { if: \"github.repo == 'x'\" } }\n"),
    (".github/CODEOWNERS", "/core/ @shop/core\n"),
    ("README.md", "# Shop\n\n[![Build](a.svg)](b)\n\nA web shop. `api/` serves orders.\n\n## Install\n\nRun it now.\n"),
    ("docs/architecture.md", "# Design\n\nThe API rests on the core.\n"),
    ("pyproject.toml", "[project.scripts]\nshop = 'api.cli:run'\n[tool.pytest.ini_options]\n"),
    ("api/main.py", "def main():\n    pass\n"),
    ("api/routes.py", ROUTES),
    ("core/accounts.py", ACCOUNTS),
    ("core/hashing.py", "def digest(word):\n    return word\n"),
    ("core/schema.sql", "CREATE TABLE orders (id INT);\n"),
    ("core/cart.proto", "// rpc Old(A)\nservice Cart {\n  rpc AddItem(A) returns (B);\n}\n"),
    ("core/test_hashing.py", "def test_nothing():\n    pass\n"),
    ("web/package.json", r#"{ "scripts": { "test": "vitest; rm -r ." } }"#),
    ("web/cart.test.js", "test('adds', () => {});\n"),
    ("web/login.css", ".login { color: red }\n.login-form .login-button { top: 0 }\n"),
    ("web/sdk.gen.ts", "export function login() { return 'login login' }\n"),
    ("deploy/login.yaml", "name: login\nlabels: { app: login }\n"),
    ("jobs/work.py", "def work():\n    \"\"\"How the work works.\"\"\"\n"),
];

async fn shown(client: &Client, question: &str) -> Vec<String> {
    strings(&client.call("explore", json!({ "query": question })).await["code"], "path")
}

#[tokio::test]
async fn an_overview_starts_from_the_readme_and_names_each_part() {
    let sandbox = Sandbox::new(SHOP);
    let client = sandbox.mcp().await;
    let text = client.text("overview", json!({})).await;
    for line in [
        "Shop\nA web shop. api/ serves orders.\n```",
        "- `api/`: 2 files of python; uses `core/` (1)",
        "- `main` `api/main.py:1`",
        "- `shop = api.cli:run` `pyproject.toml`",
        "- `POST /login` `api/routes.py:",
        "### RPCs (1)\n- `Cart.AddItem` `core/cart.proto:3`",
        "### Tables (1)\n- `orders`",
        "- `check_login` `core/accounts.py:3`, in 1 file",
        "- `python -m pytest` in `.`\n- `npx vitest run` in `web`",
        "- `@shop/core` (CODEOWNERS): `core/`",
        "- `docs/architecture.md`: `Design: The API rests on the core.`",
    ] {
        assert!(text.contains(line), "{line} is not in {text}");
    }
    assert_eq!(sandbox.run(&["overview"]), text.trim_end());
    assert_eq!(client.text("explore", json!({ "query": "give me an overview of this repo" })).await, text);

    let folder = client.call("overview", json!({ "path": "./core" })).await;
    assert_eq!(strings(&folder["parts"], "path"), ["core/"]);
    assert_eq!(
        (&folder["routes"], strings(&folder["test_commands"], "command")),
        (&json!([]), vec!["python -m pytest".to_owned()])
    );
    assert!(client.error("overview", json!({ "path": "cor" })).await.contains("no folder `cor/`"));
    assert!(client.0.list_all_tools().await.unwrap().len() <= 40);
}

#[tokio::test]
async fn a_table_is_used_where_its_model_is() {
    let model = "from sqlalchemy import Column\nfrom db import Base\n\nclass Order(Base):\n    __tablename__ = 'orders'\n    id = Column()\n";
    let user = "from models import Order\n\ndef run(session):\n    return session.query(Order).all()\n";
    let sandbox = Sandbox::new(&[("models.py", model), ("a.py", user), ("b.py", user)]);
    let text = sandbox.run(&["overview"]);
    assert!(text.contains("- `orders`, in 3 files"), "{text}");
}

#[tokio::test]
async fn a_long_overview_comes_in_pages_of_12_kb() {
    let routes: String =
        (0..500).map(|number| format!("@app.get('/things/{number}')\ndef thing_{number}(): ...\n")).collect();
    let sandbox = Sandbox::new(SHOP);
    sandbox.write(&[("api/things.py", &format!("from flask import Flask\napp = Flask(__name__)\n{routes}"))]);
    let client = sandbox.mcp().await;
    let (mut routes, mut cursor) = (Vec::new(), json!(""));
    while !cursor.is_null() {
        let mut page = client.call("overview", json!({ "cursor": cursor })).await;
        let text = page["markdown"].as_str().unwrap();
        assert!(text.len() <= 12_000 && text.contains("`npx vitest run`") == (cursor == ""), "{text}");
        routes.extend(strings(&page["routes"], "name"));
        cursor = page["next_cursor"].take();
    }
    assert_eq!(routes.len(), 501);
}

#[tokio::test]
async fn a_workspaces_overview_says_which_source_calls_which() {
    let sandbox = Sandbox::new(&[
        ("api/README.md", "It serves the shop.\n"),
        ("api/routes.py", ROUTES),
        ("web/form.js", "export function send() { return fetch('/login', { method: 'POST' }); }\n"),
    ]);
    let server = sandbox.serve(&["api", "web"]).await;
    let answer = Client::http(&format!("{}/mcp", server.url), ADMIN_TOKEN).await.call("overview", json!({})).await;
    let calls: Vec<&Value> = answer["sources"].as_array().unwrap().iter().map(|source| &source["calls"]).collect();
    assert_eq!(calls, [&json!([]), &json!([{ "on": "api", "count": 1 }])]);
    assert_eq!(answer["sources"][0]["about"], "It serves the shop.");
}

#[tokio::test]
async fn a_how_question_gets_the_flow_in_order_and_assets_come_last() {
    let sandbox = Sandbox::new(SHOP);
    let client = sandbox.mcp().await;
    let answer = client.call("explore", json!({ "query": "how does login work" })).await;
    assert_eq!(strings(&answer["flow"], "name"), ["POST /login", "login", "check_login"]);
    let paths = strings(&answer["code"], "path");
    assert_eq!(paths[..2], ["api/routes.py", "core/accounts.py"]);
    assert!(!paths.contains(&"jobs/work.py".to_owned()) && answer["warnings"] == json!([]), "{answer}");
    assert_eq!(shown(&client, "where does the program start").await[0], "api/main.py");
    assert_eq!(shown(&client, "where is the login CSS").await[0], "web/login.css");
    assert_eq!(shown(&client, "how is login deployed").await[0], "deploy/login.yaml");

    let text = client.text("explore", json!({ "query": "how does login with a smartcard work" })).await;
    assert!(text.contains("Weak match") && text.contains("No file has: smartcard."), "{text}");
}

#[tokio::test]
async fn a_copy_comes_after_other_code() {
    let money = "def round_money(money):\n    return round(money)\n";
    let sandbox = Sandbox::new(&[
        ("a/money.py", money),
        ("b/money.py", money),
        ("c/bill.py", "def bill():\n    round_money(1)\n"),
    ]);
    assert_eq!(shown(&sandbox.mcp().await, "where is money rounded").await, ["a/money.py", "c/bill.py", "b/money.py"]);
}

#[tokio::test]
async fn a_flow_crosses_from_a_request_to_its_route() {
    let form = "export function submitLogin() { return fetch('/login', { method: 'POST' }); }\n";
    let sandbox = Sandbox::new(&[("api/routes.py", ROUTES), ("web/login.js", form)]);
    let client = sandbox.mcp().await;
    let answer = client.call("explore", json!({ "query": "how is a login submitted" })).await;
    assert_eq!(strings(&answer["flow"], "name"), ["submitLogin", "POST /login", "login"]);
    assert!(client.text("overview", json!({})).await.contains("- `web/`: 1 file of javascript; uses `api/` (1)"));
}

#[tokio::test]
async fn unused_lists_only_what_nothing_can_reach() {
    let app = "from flask import Flask\nimport library\napp = Flask(__name__)\nOLD_LIMIT = 3\n\
        @app.get('/')\ndef home():\n    return Till().total()\n\
        # forgotten is named in this comment\ndef forgotten(n):\n    return forgotten(n - 1)\n\
        def in_settings(): ...\n\
        class Till:\n    def total(self): ...\n    def refund(self): ...\n\
        class Abandoned:\n    def method(self): ...\n\
        class Converter:\n    def to_url(self): ...\nlibrary.register(Converter)\n";
    let sandbox = Sandbox::new(&[
        ("shop/app.py", app),
        ("shop/hooks.yaml", "on_start: in_settings\n"),
        ("go.mod", "module example.com/shop\n"),
        ("client/client.go", "package client\n\nfunc Offered() {}\n\nfunc hidden() {}\n"),
        ("internal/db/db.go", "package db\n\nfunc Inner() {}\n"),
        ("web/package.json", r#"{ "private": true }"#),
        ("web/index.ts", "export * from './button';\n"),
        ("web/button.ts", "export function handedOut() {}\n"),
        ("web/old.ts", "export function stray() {}\n"),
        ("web/api.gen.ts", "export function made() {}\n"),
    ]);
    let client = sandbox.mcp().await;
    let answer = client.call("overview", json!({ "unused": true })).await;
    let names = ["hidden", "Inner", "OLD_LIMIT", "forgotten", "refund", "Abandoned", "stray"];
    assert_eq!(strings(&answer["unused"], "name"), names);
    let text = sandbox.run(&["overview", "client", "--unused"]);
    assert!(
        text.contains("1 public name of a library") && text.ends_with("`client/client.go`\n  5 `hidden` function"),
        "{text}"
    );
    assert_eq!(client.call("overview", json!({})).await["unused_count"], Value::Null);
}
