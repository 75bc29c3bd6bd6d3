//! Rates, sizes, `Host` and `Origin`.

use reqwest::Method;

use super::*;

#[tokio::test]
async fn each_caller_has_an_allowance_of_requests_and_bytes() {
    let sandbox =
        Sandbox::new(&[]).with("SIGHTLINE_REQUESTS_PER_MINUTE", "2").with("SIGHTLINE_UPLOAD_MIB_PER_MINUTE", "1");
    let server = sandbox.serve(&[]).await;
    let (busy, other) = (
        new_token(&server, "default", "busy", &["read"]).await,
        new_token(&server, "default", "other", &["write"]).await,
    );
    let ask =
        async |token| reqwest::Client::new().get(format!("{}/me", server.url)).bearer_auth(token).send().await.unwrap();
    assert_eq!([ask(&busy).await.status(), ask(&busy).await.status()], [200, 200]);
    let refusal = ask(&busy).await;
    assert_eq!(refusal.status(), 429);
    assert!((1..=31).contains(&refusal.headers()["retry-after"].to_str().unwrap().parse().unwrap()));
    assert_eq!(server.rest(Method::POST, "/mcp", &busy, json!({})).await.1["error"]["code"], "rate_limited");

    let upload = async |path, token, kibibytes: usize| {
        server.rest(Method::POST, path, token, json!("x".repeat(kibibytes << 10))).await
    };
    assert_eq!(upload("/contents", &other, 900).await.0, 400, "it is read, and found to be no list");
    assert!(upload("/contents", &other, 900).await.1.to_string().contains("1 MiB a minute"));
    let chunks = futures::stream::iter([0; 3].map(|_| Ok::<_, std::io::Error>(vec![b' '; 700 << 10])));
    let unannounced =
        reqwest::Client::new().post(format!("{}/tokens", server.url)).body(reqwest::Body::wrap_stream(chunks));
    assert_eq!(unannounced.bearer_auth(ADMIN_TOKEN).send().await.unwrap().status(), 413);
}

#[tokio::test]
async fn other_hosts_and_origins_are_refused_on_every_route() {
    let status = async |server: &Server, method, path: &str, header: (&str, &str)| {
        let request = reqwest::Client::new().request(method, format!("{}{path}", server.url)).bearer_auth(ADMIN_TOKEN);
        request.header(header.0, header.1).send().await.unwrap()
    };
    let sandbox = Sandbox::new(&[]).with("SIGHTLINE_ALLOWED_ORIGINS", "https://app.example.com");
    let server = sandbox.serve(&[]).await;
    for (method, path) in [(Method::POST, "/mcp"), (Method::GET, "/sources"), (Method::GET, "/v1/openapi.json")] {
        for header in [("host", "rebound.example.com"), ("origin", "https://other.example.com"), ("origin", "null")] {
            assert_eq!(status(&server, method.clone(), path, header).await.status(), 403, "{path} {header:?}");
        }
    }
    for (method, expected) in [(Method::OPTIONS, 204), (Method::GET, 200)] {
        let response = status(&server, method, "/sources", ("origin", "https://app.example.com")).await;
        assert_eq!(response.status(), expected);
        assert_eq!(response.headers()["access-control-allow-origin"], "https://app.example.com");
    }

    let sandbox = sandbox.with("SIGHTLINE_ALLOWED_HOSTS", "team.example.com");
    let server = sandbox.serve(&[]).await;
    for (host, path, expected) in
        [("Team.example.com:8443", "/me", 200), ("localhost", "/me", 403), ("10.1.2.3", "/readyz", 200)]
    {
        assert_eq!(status(&server, Method::GET, path, ("host", host)).await.status(), expected, "{host}");
    }
}
