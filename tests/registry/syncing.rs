//! Keeping an upstream's tools true.

use super::*;

#[tokio::test]
async fn a_sync_reads_every_page_names_each_change_and_skips_bad_entries() {
    let (registry, upstream) = tokio::join!(Registry::start(&[]), FakeUpstream::start(mail_tools()));
    assert_eq!(
        registry.add(json!({ "name": "mail", "url": upstream.url })).await["added"],
        json!(["fax", "list", "send"])
    );
    let before = registry.get("/mail/tools").await;
    let bad = [json!({ "inputSchema": {} }), json!({ "name": "bare" }), tool("send", "Again"), json!(7)];
    let changed = [tool("send", "Post a letter"), tool("list", "List folders"), tool("Send", "Shout")];
    upstream.script().tools = [changed.as_slice(), &bad].concat();

    let report = registry.sync("mail").await;
    let changes =
        json!([report["added"], report["updated"], report["removed"], report["unchanged"], report["toolCount"]]);
    assert_eq!((changes, report["skipped"].as_array().unwrap().len()), (json!([["Send"], ["send"], ["fax"], 1, 3]), 4));
    let after = registry.get("/mail/tools").await;
    assert_eq!(
        json!([after[1], after[2]["id"], after[2]["createdAt"]]),
        json!([before[1], before[2]["id"], before[2]["createdAt"]])
    );
    assert_eq!(registry.search(json!({ "query": "letter" })).await, ["mail/send"]);
    assert_eq!(registry.search(json!({ "query": "telephone" })).await, [""; 0]);

    upstream.script().tools.clear();
    upstream.script().session += 1;
    assert_eq!(registry.sync("mail").await["toolCount"], 0);
}

#[tokio::test]
async fn a_slow_huge_or_malformed_upstream_fails_alone_and_keeps_its_tools() {
    let registry = Registry::start(&[("SIGHTLINE_REGISTRY_SYNC_SECONDS", "5")]).await;
    let (upstream, sound) = tokio::join!(FakeUpstream::start(mail_tools()), FakeUpstream::start(mail_tools()));
    registry.add(json!({ "name": "mail", "url": upstream.url })).await;
    registry.add(json!({ "name": "sound", "url": sound.url })).await;
    upstream.script().tools.reverse();
    for (fault, expected) in [
        (Fault::Garbage, json!([502, "protocol"])),
        (Fault::Flood, json!([502, "limit"])),
        (Fault::RepeatedCursor, json!([502, "limit"])),
        (Fault::Status(503), json!([502, "connect"])),
        (Fault::Silence, json!([504, "timeout"])),
    ] {
        upstream.script().fault = fault;
        let (failed, again, _) =
            tokio::join!(registry.failed_sync("mail"), registry.failed_sync("mail"), registry.sync("sound"));
        assert_eq!([&failed, &again], [&expected; 2]);
        let server = registry.get("/mail").await;
        assert!(server["status"] == "error" && server["lastCheckedAt"].as_str() > server["lastSyncedAt"].as_str());
        assert_eq!(registry.search(json!({ "query": "email" })).await, ["mail/send", "sound/send"]);
    }
    upstream.script().fault = Fault::None;
    assert_eq!(registry.sync("mail").await["unchanged"], 3);
    let server = registry.get("/mail").await;
    assert_eq!(json!([server["status"], server["lastError"]]), json!(["active", null]));
}

#[tokio::test]
async fn change_notices_are_followed_in_both_eras() {
    let registry = Registry::start(&[]).await;
    for (name, is_new_era) in [("old", false), ("new", true)] {
        let upstream = FakeUpstream::start(mail_tools()).await;
        upstream.script().is_new_era = is_new_era;
        registry.add(json!({ "name": name, "url": upstream.url })).await;
        assert_eq!(upstream.count("initialize"), usize::from(!is_new_era));
        until("notices are awaited", async || !upstream.script().listeners.is_empty()).await;
        upstream.script().tools.truncate(1);
        (0..20).for_each(|_| upstream.announce_change());
        until("the change is synced", async || registry.get(&format!("/{name}")).await["toolCount"] == 1).await;
        assert!(upstream.count("tools/list") < 2 + 20);

        upstream.script().listeners.clear();
        upstream.script().tools.clear();
        until("a missed change is synced", async || registry.get(&format!("/{name}")).await["toolCount"] == 0).await;
        until("notices are awaited again", async || !upstream.script().listeners.is_empty()).await;
        assert_eq!(upstream.count("server/discover"), 1);
    }
}

#[tokio::test]
async fn polling_finds_changes_recovers_from_failure_and_stops_when_credentials_are_refused() {
    let registry = Registry::start(&[("SIGHTLINE_REGISTRY_POLL_SECONDS", "1")]).await;
    let (flaky, revoked) = tokio::join!(FakeUpstream::start(mail_tools()), FakeUpstream::start(mail_tools()));
    registry.add(json!({ "name": "flaky", "url": flaky.url })).await;
    registry.add(json!({ "name": "revoked", "url": revoked.url, "accessToken": "old" })).await;
    let has = async |name: &str, key: &str, value: Value| registry.get(&format!("/{name}")).await[key] == value;

    revoked.script().fault = Fault::Status(401);
    until("the refusal shows", async || has("revoked", "status", json!("error")).await).await;
    revoked.script().seen.clear();
    flaky.script().fault = Fault::Status(503);
    until("the failure shows", async || has("flaky", "status", json!("error")).await).await;
    flaky.script().tools.pop();
    flaky.script().fault = Fault::None;
    until("it recovers", async || has("flaky", "toolCount", json!(2)).await).await;
    assert!(revoked.script().seen.is_empty());

    revoked.script().fault = Fault::None;
    registry.data(Method::PATCH, "/revoked", json!({ "accessToken": "new" })).await;
    until("new credentials are tried", async || has("revoked", "status", json!("active")).await).await;
}
