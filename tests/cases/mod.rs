//! Small projects, with questions for `impact` and the right answers.
//!
//! In the `.txt` files, `=== TITLE` starts a case, `--- PATH` a file, and `>>>` a question: `impact TARGET`, or
//! `edit FILE | OLD | NEW`, which asks about that edit. [`holds`] reads the lines below a question.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::{Client, Sandbox, git, strings};

/// `GET /a/{id}/`, `GET /a/:id`, `GET /a/<pk>` and `GET /a/[id]` all become `GET /a/*`.
fn route(name: &str) -> String {
    let (method, path) = name.split_once(' ').unwrap_or_default();
    let parts = path.split('/').filter(|part| !part.is_empty());
    let parts: Vec<&str> =
        parts.map(|part| if part.starts_with(['{', ':', '<', '[', '(']) { "*" } else { part }).collect();
    format!("{method} /{}", parts.join("/").to_lowercase())
}

fn holds(expectation: &str, answer: &Value, text: &str) -> bool {
    let (sign, value) = expectation.split_once(' ').unwrap_or((expectation, ""));
    let all = |lists: &[&str], key| lists.iter().flat_map(|list| strings(&answer[list], key)).collect::<Vec<_>>();
    let is_listed =
        all(&["affected", "tests"], "id").iter().any(|id| format!("::{id}::").contains(&format!("::{value}::")));
    match sign {
        "+" => is_listed,
        "-" => !is_listed,
        "?" => all(&["affected", "tests", "mentions"], "file").iter().any(|file| file == value),
        "=" => {
            let expected: BTreeSet<String> = value.split(", ").filter(|name| !name.is_empty()).map(route).collect();
            expected == all(&["endpoints"], "name").iter().map(|name| route(name)).collect()
        }
        "~" => text.contains(value),
        "!~" => !text.contains(value),
        "finding" => all(&["findings"], "file").iter().any(|file| file == value),
        "no-finding" => answer["findings"] == json!([]),
        "command" => all(&["test_commands"], "command").iter().any(|command| command.contains(value)),
        "complete" => answer["unresolved_sites"] == 0 && answer["mention_count"] == 0,
        _ => panic!("unknown expectation: {expectation}"),
    }
}

/// The answer and its text. An edit is undone afterwards.
async fn ask(sandbox: &Sandbox, client: &Client, question: &str) -> (Value, String) {
    let answer = async |arguments: Value| {
        let result = client.result("impact", arguments).await;
        let text = result.content.iter().filter_map(|block| block.as_text()).map(|block| block.text.as_str()).collect();
        (result.structured_content.unwrap_or_default(), text)
    };
    let Some(edit) = question.strip_prefix("edit ") else {
        return answer(json!({ "targets": [question.strip_prefix("impact ").unwrap()] })).await;
    };
    let parts: Vec<String> = edit.split(" |").map(|part| part.trim().replace("\\n", "\n")).collect();
    let before = std::fs::read_to_string(sandbox.project().join(&parts[0])).unwrap();
    assert!(before.contains(&parts[1]), "{question}: the file lacks this");
    sandbox.write(&[(&parts[0], &before.replacen(&parts[1], &parts[2], 1))]);
    let answer = answer(json!({ "base": "HEAD" })).await;
    sandbox.write(&[(&parts[0], &before)]);
    answer
}

async fn faults(case: &str) -> Vec<String> {
    let mut blocks = case.split("\n>>> ");
    let mut files = blocks.next().unwrap().split("\n--- ");
    let title = files.next().unwrap();
    let files: Vec<String> = files.map(|file| format!("{file}\n")).collect();
    let sandbox = Sandbox::new(&files.iter().map(|file| file.split_once('\n').unwrap()).collect::<Vec<_>>());
    if case.contains("\n>>> edit ") {
        [&["init"][..], &["add", "-A"], &["commit", "-m", "Start"]]
            .iter()
            .for_each(|step| git(&sandbox.project(), step));
    }
    let (client, mut faults) = (sandbox.mcp().await, Vec::new());
    for block in blocks {
        let (question, expectations) = block.trim().split_once('\n').unwrap();
        let (answer, text) = ask(&sandbox, &client, question).await;
        let is_broken = |line: &&str| answer["seeds"].is_null() || !holds(line, &answer, &text);
        let broken: Vec<&str> = expectations.lines().filter(is_broken).collect();
        faults.extend((!broken.is_empty()).then(|| format!("=== {title}\n>>> {question}\nNot so: {broken:?}\n{text}")));
    }
    faults
}

macro_rules! cases {
    ($($name:ident),*) => {$(
        #[tokio::test]
        async fn $name() {
            let mut found = Vec::new();
            for case in concat!("\n", include_str!(concat!(stringify!($name), ".txt"))).split("\n=== ").skip(1) {
                found.extend(faults(case).await);
            }
            assert!(found.is_empty(), "\n{}", found.join("\n"));
        }
    )*};
}

cases!(symbols, uses, mentions, contracts, routes, frameworks, messages, data, review, findings, languages);
