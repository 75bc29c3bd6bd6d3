//! Every tool on large input, for a client that takes only text.

use std::collections::BTreeSet;

use super::*;
use crate::registry::fake_upstream::{FakeUpstream, tool};

const FUNCTIONS: usize = 600;
const NOTES: usize = 120;

fn large_project() -> Sandbox {
    let each = |line: &dyn Fn(usize) -> String| (0..FUNCTIONS).map(line).collect::<String>();
    let name = |number| format!("a_function_with_quite_a_long_name_{number}");
    let app = [
        "def hub(db=None):\n    \"\"\"".to_owned(),
        each(&|number| format!("    Line {number} of what there is to know about the hub of it all.\n\n")),
        "    \"\"\"\n".to_owned(),
        each(&|number| {
            let query = "db and db.execute('SELECT heat FROM ovens')";
            format!("def {}(db=None):\n    {query}\n    hub()\n    {}()\n", name(number), name(number + 1))
        }),
        format!("def {}(): ...\ndef gaps(thing):\n", name(FUNCTIONS)),
        each(&|number| format!("    thing.an_unknown_method_{number}()\n")),
        format!("def run():\n{}", each(&|number| format!("    print({number}); hub()\n"))),
    ];
    let sandbox = Sandbox::new(&[
        ("app.py", &app.concat()),
        ("broken.py", &(0..120).map(|number| format!("print(undefined_{number})\n")).collect::<String>()),
        ("schema.sql", "CREATE TABLE ovens (heat INT);"),
        ("long.txt", &"A line, with an é.\n".repeat(10_000)),
        ("Hub.md", &each(&|number| format!("The oven needs [[A missing note with a long name {number}]].\n"))),
    ]);
    for number in 0..NOTES {
        let tags = format!("#oven-part-{number} #OvenPart{number} #oven_part_{number}");
        let text =
            format!("# Oven {number}\n{tags}\n\nDecision: replace sensor {number} because it drifts. See [[Hub]].\n");
        sandbox.write(&[(&format!("Log of the bakery's ovens/The day on which oven {number} was mended.md"), &text)]);
    }
    sandbox
}

/// The cursor that a text gives, as a model would read it.
fn cursor_in(text: &str) -> Option<String> {
    let after = |lead: &str, end| Some(text.rsplit_once(lead)?.1.split(end).next()?.to_owned());
    after("`cursor` set to `", '`')
        .or_else(|| after("\"next_cursor\":\"", '"'))
        .or_else(|| after("next_cursor: ", '\n'))
}

/// The text blocks of each page, following the way on that the text gives.
async fn pages(client: &Client, tool: &str, mut arguments: Value) -> Vec<Vec<String>> {
    let mut pages = Vec::new();
    loop {
        let result = client.result(tool, arguments.clone()).await;
        let blocks: Vec<String> = result.content.iter().map(|block| block.as_text().unwrap().text.clone()).collect();
        let text = blocks.join("\n");
        assert!(result.is_error != Some(true) || arguments["fails"] == true, "{tool}: {text:.500}");
        assert!(result.structured_content.is_none(), "{tool} has a structured result");
        assert!((1..=MAX_BYTES).contains(&text.len()), "{tool} gave {} bytes", text.len());
        assert!(!text.contains("structured result") && !pages.contains(&blocks), "{tool}: {text:.500}");
        pages.push(blocks);
        match cursor_in(&text) {
            Some(cursor) => arguments["cursor"] = json!(cursor),
            None => return pages,
        }
    }
}

#[tokio::test]
async fn every_tool_fits_and_gives_the_way_on() {
    let described = |number| tool(&format!("send_{number}"), &"Sends mail. ".repeat(80));
    let upstream = FakeUpstream::start((0..60).map(described).collect()).await;
    let sandbox = large_project();
    std::fs::write(sandbox.path("mcp.json"), json!({ "mcpServers": { "mail": { "url": upstream.url } } }).to_string())
        .unwrap();
    sandbox.run_apart(&["registry", "import", "../mcp.json"]).await;
    let client = Client::stdio_named("claude-code", sandbox.command(&["mcp", ".", "--toolsets", "all"])).await;

    let (mut called, mut faults) = (BTreeSet::new(), Vec::new());
    let calls = include_str!("every_tool.txt").replace("$LONG", &"A line of a long text.\\n".repeat(4000));
    let mut artifact = String::new();
    for line in calls.lines().filter(|line| !line.starts_with('#')) {
        let line = line.replace("$ARTIFACT", &artifact);
        let [call, last_words] = *line.split(" => ").collect::<Vec<_>>() else { panic!("{line}") };
        let [size, tool, arguments] = *call.splitn(3, ' ').collect::<Vec<_>>() else { panic!("{line}") };
        let pages = pages(&client, tool, serde_json::from_str(arguments).unwrap()).await;
        let all = pages.concat().concat();
        faults.extend((size == "many" && pages.len() == 1).then(|| format!("{call:.99} needs no pages: {all:.300}")));
        faults.extend((!all.contains(last_words)).then(|| format!("{call:.99} never says {last_words}: {all:.600}")));
        if call.contains("ingest_artifacts") {
            artifact = all.split("[{\"id\":\"").nth(1).unwrap().split('"').next().unwrap().to_owned();
        }
        called.insert(tool.to_owned());
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    let listed = client.0.list_all_tools().await.unwrap();
    assert_eq!(called, listed.iter().map(|tool| tool.name.to_string()).collect());

    let file = pages(&client, "read_file", json!({ "path": "app.py" })).await;
    let file: String = file.iter().map(|blocks| blocks[0].as_str()).collect();
    assert!(file == std::fs::read_to_string(sandbox.project().join("app.py")).unwrap());

    let cursor = cursor_in(&client.text("read_file", json!({ "path": "long.txt" })).await);
    let write = json!({ "path": "New.md", "content": "x", "dry_run": false, "cursor": cursor });
    assert!(client.error("write_file", write).await.contains("no pages") && !sandbox.project().join("New.md").exists());
    sandbox.write(&[("long.txt", &"Another line.\n".repeat(9000))]);
    assert!(client.error("read_file", json!({ "path": "long.txt", "cursor": cursor })).await.contains("has changed"));
}
