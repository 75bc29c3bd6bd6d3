//! What the pages show, on awkward input.

use serde_json::json;

use super::{Visitor, shop};
use crate::support::{ADMIN_TOKEN, Sandbox};

const HOSTILE: &str = "\"'><img src=x onerror=alert(1)>";

fn address(path: &str, name: &str, value: &str) -> String {
    format!("{path}?{}", url::form_urlencoded::Serializer::new(String::new()).append_pair(name, value).finish())
}

#[tokio::test]
async fn indexed_text_stays_text() {
    let code = format!("def target():\n    return 1 # </code></svg></textarea>{HOSTILE}\n\ndef caller(): target()\n");
    let note = format!("# {HOSTILE}\n\nDecision: `target` bakes rye bread in the oven {HOSTILE} [[One]] [[Two]]\n");
    let [source, binary, one, two] = [".py", ".dat", "/One.md", "/Two.md"].map(|end| format!("{HOSTILE}{end}"));
    let owners = "* @<img>\n";
    let sandbox =
        Sandbox::new(&[(&source, &code), (&binary, "\0"), (&one, &note), (&two, &note), ("CODEOWNERS", owners)]);
    let server = sandbox.serve(&["."]).await;
    let artifacts =
        [json!({ "title": HOSTILE, "content": format!("Decision: always greet with {HOSTILE} in every receipt.") })];
    server.mcp().await.call("agent_workspace", json!({ "action": "ingest_artifacts", "artifacts": artifacts })).await;
    let visitor = Visitor::logged_in(&server, ADMIN_TOKEN).await;
    let queue = visitor.get("/ui/knowledge/review?kind=memory_item").await;
    let verdict = [("action", "reject"), ("item", queue.input("item")), ("reason", HOSTILE)];
    assert_eq!(visitor.post("/ui/knowledge/review", &verdict).await.status, 303);

    let pasted = visitor.post("/ui/impact", &[("diff", &format!("</textarea>{HOSTILE}"))]).await;
    let mut pages = vec![queue, visitor.get(pasted.header("location")).await];
    pages.push(visitor.post("/ui/sources", &[("action", "add"), ("name", HOSTILE), ("url", HOSTILE)]).await);
    pages.push(visitor.post("/ui/registry", &[("action", "add"), ("name", HOSTILE), ("url", HOSTILE)]).await);
    let indexed = [
        "",
        "/search?q=target",
        "/symbol?id=target",
        "/impact?targets=target",
        "/knowledge",
        "/knowledge/review",
        "/knowledge/history",
    ];
    for path in indexed
        .map(|path| format!("/ui{path}"))
        .into_iter()
        .chain([&source, &one].map(|path| address("/ui/file", "path", path)))
    {
        pages.push(visitor.get(&path).await);
        pages.last().unwrap().shows(200, "</main>");
    }
    for (path, name) in
        [("/ui/search", "q"), ("/ui/symbol", "id"), ("/ui", "source"), ("/ui", "workspace"), ("/ui/login", "next")]
    {
        pages.push(visitor.get(&address(path, name, HOSTILE)).await);
    }
    for page in pages {
        assert!(page.html.contains("&lt;img src=x"), "the text is not shown: {}", page.html);
        assert_eq!(page.html.matches("<img").count(), 1, "only the logo is an image: {}", page.html);
        assert!(!page.html.contains("\"'>"), "an attribute was left: {}", page.html);
    }
}

#[tokio::test]
async fn bad_input_gets_a_page_that_names_the_cause() {
    let sandbox = shop();
    let server = sandbox.serve(&["."]).await;
    let visitor = Visitor::logged_in(&server, ADMIN_TOKEN).await;
    for (path, status, text) in [
        ("/ui/symbol?id=load_reciept", 404, ">load_receipt</a>"),
        ("/ui/symbol", 400, "names no <code>id"),
        ("/ui/file?path=../data/sightline.db", 400, "role=\"alert\""),
        ("/ui/file?path=api/orders.py&line=x", 400, "must be a whole number"),
        ("/ui/file?path=api/orders.py&line=4294967295", 200, "load_receipt"),
        ("/ui/file?path=api/__init__.py", 200, "This file is empty"),
        ("/ui/file?path=Garden/Compost.md&line=4294967295", 200, "six months"),
        ("/ui/symbol?id=load_receipt&line=4294967295", 200, "load_receipt"),
        ("/ui/symbol?id=table:ordres", 404, "table:orders"),
        ("/ui/search?q=a&kind=symbols&path=%5B", 400, "not a valid glob"),
        ("/ui/impact?paste=0", 404, "last 100 pastes"),
        ("/ui/knowledge/review?item=odd", 200, "no longer proposed"),
        ("/ui/search?q=zzzqqq", 200, "No passage matches"),
        ("/ui/impact?targets=,", 200, "What is about to change?"),
        ("/ui/impact?targets=zzzqqq", 404, "zzzqqq</code>"),
        ("/ui/knowledge/review?kind=odd", 400, "must be all or one of"),
    ] {
        visitor.get(path).await.shows(status, text);
    }

    let queue = visitor.get("/ui/knowledge/review?kind=domain").await;
    let accept = [("action", "accept"), ("item", queue.input("item"))];
    for note in ["Bakery/Cold oven.md", "Garden/Compost.md"] {
        sandbox.write(&[(note, &(std::fs::read_to_string(sandbox.project().join(note)).unwrap() + "\n"))]);
    }
    visitor.post("/ui/knowledge/review", &accept).await.shows(409, "changed since it was read");
    assert_eq!(visitor.post("/ui/knowledge/review", &accept).await.status, 303, "the refusal showed the new diff");
    visitor.post("/ui/knowledge/review", &accept).await.shows(409, "decided already");
}

#[tokio::test]
async fn a_crowd_of_callers_is_counted_where_it_is_not_drawn() {
    let callers: String = (0..600).map(|number| format!("def caller_{number}(): hub()\n")).collect();
    let sandbox =
        Sandbox::new(&[("a.py", &format!("def leaf(): ...\ndef hub(): leaf()\ndef odd(x): x.hub()\n{callers}"))]);
    let server = sandbox.serve(&["."]).await;
    let visitor = Visitor::logged_in(&server, ADMIN_TOKEN).await;
    let symbol = visitor.get("/ui/symbol?id=hub&pages=20").await;
    symbol.shows(200, ">593 more</text>").shows(200, ">leaf</text>").shows(200, "1 unresolved call");
    visitor.get("/ui/impact?targets=leaf&pages=20").await.shows(200, ">593 more</text>").shows(200, "lower bound");

    for path in ["/ui/symbol?id=hub", "/ui/impact?targets=hub"] {
        visitor.get(&format!("{path}&pages=1")).await.shows(200, "pages=4");
    }
}

#[tokio::test]
async fn accepting_in_a_pushed_source_gives_the_patch() {
    let sandbox = shop().with("SIGHTLINE_TOKEN", ADMIN_TOKEN);
    let server = sandbox.serve(&[]).await;
    sandbox.run(&["push", ".", "--remote", &server.url]);
    let visitor = Visitor::logged_in(&server, ADMIN_TOKEN).await;
    let queue = visitor.get("/ui/knowledge/review?kind=domain").await;
    let form = [("action", "accept"), ("item", queue.input("item")), ("name", "Chores")];
    visitor
        .post("/ui/knowledge/review", &form)
        .await
        .shows(200, "not changed yet")
        .shows(200, "+++ b/")
        .shows(200, "Chores");
}
