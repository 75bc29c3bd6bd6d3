//! Logging in, scopes, and what other sites can do.

use std::fs::File;

use reqwest::Method;

use super::{Page, Visitor, shop};
use crate::support::{ADMIN_TOKEN, Sandbox, Server};

const PAGES: [&str; 11] = [
    "/ui",
    "/ui/sources",
    "/ui/search?q=receipt",
    "/ui/symbol?id=load_receipt",
    "/ui/file?path=api/orders.py",
    "/ui/impact?targets=load_receipt",
    "/ui/knowledge",
    "/ui/knowledge/review",
    "/ui/knowledge/history",
    "/ui/registry",
    "/ui/tokens",
];

const FORMS: [&str; 8] =
    ["login", "logout", "sources", "tokens", "registry", "impact", "knowledge/review", "knowledge/history"];

#[test]
fn these_tests_cover_every_page_and_form() {
    let open = ["/", "/ui/", "/ui/assets/{name}", "/ui/login", "/ui/link", "/ui/logout", "/ui/{*unknown}"];
    let routes: Vec<&str> = include_str!("../../gateway/src/pages/mod.rs").split(".route(\"").skip(1).collect();
    assert_eq!(routes.len(), open.len() + PAGES.len());
    for (path, handlers) in routes.iter().map(|route| route.split_once('"').unwrap()) {
        assert!(open.contains(&path) || PAGES.iter().any(|page| page.split('?').next() == Some(path)), "{path}");
        assert!(!handlers.contains("post(") || FORMS.contains(&path.trim_start_matches("/ui/")), "{path}");
    }
}

/// A server, and the path of the link that it printed.
pub async fn serve_with_link(sandbox: &Sandbox, arguments: &[&str]) -> (Server, Option<String>) {
    let mut command = sandbox.command(&[&["serve"], arguments].concat());
    command.stderr(File::create(sandbox.path("serve.log")).unwrap());
    let server = Server::start(command).await;
    let log = std::fs::read_to_string(sandbox.path("serve.log")).unwrap();
    let link = log
        .split_whitespace()
        .filter_map(|word| word.strip_prefix(&server.url))
        .find(|path| path.starts_with("/ui/link"));
    (server, link.map(str::to_owned))
}

#[tokio::test]
async fn every_page_needs_a_live_token_and_has_the_policy() {
    let sandbox = shop();
    let token = sandbox.run(&["token", "create", "person", "--scopes", "read,admin"]);
    let server = sandbox.serve(&["."]).await;
    let (stranger, person) = (Visitor::new(&server), Visitor::logged_in(&server, &token).await);
    assert_eq!(stranger.get("/").await.header("location"), "/ui");
    for path in PAGES {
        let (refused, page) = (stranger.get(path).await, person.get(path).await);
        assert!(refused.header("location").starts_with("/ui/login?next="), "{path}");
        let policy = page.shows(200, "Log out").header("content-security-policy");
        assert!(policy.starts_with("default-src 'none'; script-src 'self';") && !policy.contains("unsafe"), "{policy}");
        assert_eq!(page.header("cache-control"), "no-store");
    }
    person.get("/ui/nowhere").await.shows(404, "no such page").header("content-security-policy");

    stranger.post("/ui/login", &[("token", "wrong")]).await.shows(401, "unknown, expired or revoked");
    for (next, lands_on) in [("/ui/tokens", "/ui/tokens"), ("//example.com", "/ui"), ("/ui\r\nx: y", "/ui")] {
        let page = stranger.post("/ui/login", &[("token", &token), ("next", next)]).await;
        assert_eq!(page.header("location"), lands_on);
        assert!(page.header("set-cookie").ends_with("HttpOnly; SameSite=Lax"));
    }
    sandbox.run(&["token", "revoke", "person"]);
    assert!(person.get("/ui").await.header("location").starts_with("/ui/login"));
}

#[tokio::test]
async fn the_link_works_once_and_logging_out_ends_its_session() {
    let sandbox = Sandbox::new(&[]);
    let (server, link) = serve_with_link(&sandbox, &[]).await;
    let (stranger, link) = (Visitor::new(&server), link.unwrap());
    for wrong in ["/ui/link", "/ui/link?code=00"] {
        stranger.get(wrong).await.shows(401, "used or has expired");
    }
    let owner = stranger.with_cookie_of(&stranger.get(&link).await);
    owner.get("/ui").await.shows(200, "no sources yet");
    stranger.get(&link).await.shows(401, "used or has expired");

    assert!(owner.post("/ui/logout", &[]).await.header("set-cookie").contains("Max-Age=0"));
    assert_eq!(owner.get("/ui").await.status, 303, "a kept cookie is worth nothing");
}

#[tokio::test]
async fn gateways_of_a_cluster_print_no_link_share_sessions_and_say_what_is_down() {
    let nats = sightline_testkit::Nats::start();
    let sandbox = Sandbox::new(&[]).with("SIGHTLINE_NATS_URL", &nats.url());
    let (first, link) = serve_with_link(&sandbox, &["--role", "catalog,gateway"]).await;
    assert_eq!(link, None);
    let second = sandbox.serve(&["--role", "gateway"]).await;
    let visitor = Visitor { url: second.url.clone(), ..Visitor::logged_in(&first, ADMIN_TOKEN).await };
    // As behind one load balancer.
    let request = visitor.request(Method::GET, "/ui").header("host", first.url.trim_start_matches("http://"));
    let page = Page::of(request).await;
    page.shows(200, "catalog<span class=\"state good\">up").shows(200, "graph<span class=\"state bad\">down");
}

#[tokio::test]
async fn a_form_from_another_site_does_nothing() {
    let sandbox = Sandbox::new(&[]);
    let server = sandbox.serve(&[]).await;
    let admin = Visitor::logged_in(&server, ADMIN_TOKEN).await;
    let form = [("action", "create"), ("name", "planted"), ("scope", "read"), ("token", ADMIN_TOKEN)];
    let origins: [&[(&str, &str)]; 6] = [
        &[],
        &[("origin", "null")],
        &[("origin", "https://example.com")],
        &[("origin", "http://127.0.0.1:1")],
        &[("sec-fetch-site", "cross-site")],
        &[("sec-fetch-site", "same-site"), ("origin", &server.url)],
    ];
    for path in FORMS {
        for headers in origins {
            let request = admin.request(Method::POST, &format!("/ui/{path}")).form(&form);
            let page =
                Page::of(headers.iter().fold(request, |request, (name, value)| request.header(*name, *value))).await;
            assert_eq!(page.status, 403, "{path} with {headers:?}");
        }
    }
    admin.get("/ui/tokens?action=create&name=planted&scope=read").await.shows(200, "No tokens yet");
    admin.post("/ui/tokens", &form).await.shows(200, "shown only this once");
    let log = sandbox.run(&["audit"]);
    assert!(log.contains("page tokens create") && log.contains("planted"), "{log}");

    let with_cookie_alone = admin.request(Method::GET, "/workspaces/default/sources");
    assert_eq!(Page::of(with_cookie_alone).await.status, 401, "the cookie opens only the pages");
}

#[tokio::test]
async fn a_visitor_has_only_the_scopes_and_workspace_of_the_token() {
    let sandbox = shop();
    sandbox.run(&["workspace", "create", "red"]);
    let reader = sandbox.run(&["token", "create", "reader"]);
    let keeper = sandbox.run(&["token", "create", "keeper", "--scopes", "admin"]);
    let outsider = sandbox.run(&["token", "create", "outsider", "--workspace", "red"]);
    let server = sandbox.serve(&["."]).await;
    let queue = Visitor::logged_in(&server, ADMIN_TOKEN).await.get("/ui/knowledge/review").await;

    let reader = Visitor::logged_in(&server, &reader).await;
    assert!(!reader.get("/ui/knowledge/review").await.shows(200, "Evidence").html.contains("value=\"accept\""));
    reader.get("/ui/tokens").await.shows(403, "<code>admin</code> scope");
    let attempts: [(_, &[_], _); 6] = [
        ("/ui/sources", &[("action", "remove"), ("name", "project")], "write"),
        ("/ui/knowledge/review", &[("action", "accept"), ("item", queue.input("item"))], "review"),
        ("/ui/knowledge/review", &[("action", "reject"), ("item", queue.input("item"))], "review"),
        ("/ui/knowledge/history", &[("decision", "1")], "review"),
        ("/ui/registry", &[("action", "add"), ("name", "own"), ("url", &server.url)], "write"),
        ("/ui/tokens", &[("action", "create"), ("name", "own"), ("scope", "read")], "admin"),
    ];
    for (path, form, scope) in attempts {
        reader.post(path, form).await.shows(403, &format!("This needs the <code>{scope}</code> scope"));
    }
    reader.get("/ui/knowledge/history").await.shows(200, "Nothing has been decided");

    let (keeper, outsider) = (Visitor::logged_in(&server, &keeper).await, Visitor::logged_in(&server, &outsider).await);
    keeper.get("/ui/tokens").await.shows(200, "reader");
    keeper
        .post("/ui/tokens", &[("action", "create"), ("name", "more"), ("scope", "execute")])
        .await
        .shows(403, "execute");
    for path in &PAGES[..10] {
        keeper.get(path).await.shows(403, "<code>read</code> scope");
        let page = outsider.get(path).await;
        assert!(
            page.status == 200 && !page.html.contains("project") && !page.html.contains("default"),
            "{}",
            page.html
        );
    }
    let pasted = reader.post("/ui/impact", &[("diff", "a secret plan")]).await;
    reader.get(pasted.header("location")).await.shows(400, "a secret plan");
    let elsewhere = outsider.get(&pasted.header("location").replace("&source=project", "")).await;
    elsewhere.shows(404, "was pasted is not here");
    outsider.get("/ui?workspace=default").await.shows(403, "another workspace");
    outsider.get("/ui/file?source=project&path=api/orders.py").await.shows(404, "no source");
}
