//! Other ranges are judged without connecting; requests go only to listeners that the tests start on loopback.

use std::sync::atomic::{AtomicUsize, Ordering};

use axum::Router;
use axum::response::Redirect;
use axum::routing::get;
use reqwest::Method;
use reqwest::dns::Resolve;

use super::*;

fn team(allowed: &str) -> Guard {
    Guard::new(&Settings::default().with(LISTEN, "0.0.0.0:7411").with(ALLOWED_ADDRESSES, allowed)).unwrap()
}

fn allows(guard: &Guard, host: &str) -> bool {
    guard.check_url(&format!("http://{host}/").parse().unwrap()).is_ok()
}

#[test]
fn every_spelling_of_an_inner_address_is_refused_on_a_team_endpoint() {
    let inner = "127.0.0.1 127.1 2130706433 0x7f.1 LOCALHOST. [::1] [::ffff:127.0.0.1] 0.0.0.0 [::] 10.1.2.3 172.31.0.1 \
                 192.168.0.1 100.64.0.1 [fd12::1] 169.254.1.1 [fe80::1] [64:ff9b::a00:1] [2002:a00:1::] 224.0.0.1";
    for host in inner.split_whitespace() {
        assert!(!allows(&team(""), host), "{host}");
    }
    for host in ["172.32.0.1", "[2a00::1]", "[64:ff9b::ac20:1]", "tools.example"] {
        assert!(allows(&team(""), host), "{host}");
    }
    assert!(team("").check_url(&"ftp://tools.example".parse().unwrap()).is_err());
}

#[test]
fn the_operator_opens_only_what_is_listed() {
    let guard = team("10.1.0.0/16, 192.168.0.7");
    assert!(allows(&guard, "10.1.2.3") && allows(&guard, "[::ffff:10.1.2.3]") && allows(&guard, "192.168.0.7"));
    assert!(!allows(&guard, "10.2.0.1") && !allows(&guard, "192.168.0.8") && !allows(&guard, "127.0.0.1"));
    assert!(allows(&team("private"), "10.2.0.1") && !allows(&team("private"), "127.0.0.1"));
    let mistake = Guard::new(&Settings::default().with(ALLOWED_ADDRESSES, "10.0.0.0/40")).unwrap_err();
    assert!(mistake.to_string().contains("10.0.0.0/40"));
}

#[test]
fn listening_only_on_loopback_opens_loopback_and_private_but_not_link_local() {
    let with = |setting, value| Guard::new(&Settings::default().with(setting, value)).unwrap();
    for guard in [with(LISTEN, "[::1]:1"), with(LISTEN, "localhost:1"), with(NATS_URL, "nats://u:p@127.0.0.1:4222")] {
        assert!(allows(&guard, "127.0.0.1") && allows(&guard, "10.0.0.1") && !allows(&guard, "169.254.1.1"));
    }
    for guard in [with(LISTEN, "[::]:1"), with(GRPC_LISTEN, "0.0.0.0:1"), with(NATS_URL, "nats://broker:4222")] {
        assert!(!allows(&guard, "127.0.0.1"));
    }
}

#[tokio::test]
async fn a_name_is_judged_by_its_addresses() {
    assert!(matches!(team("").resolve("localhost", 22).await, Err(Refusal::Address { range: Range::Loopback, .. })));
    assert_eq!(team("127.0.0.1").resolve("localhost", 22).await.unwrap(), ["127.0.0.1:22".parse().unwrap()]);
    assert!(Resolve::resolve(&team(""), "localhost".parse().unwrap()).await.is_err());
}

#[tokio::test]
async fn each_redirect_is_checked_before_it_is_followed() {
    #[expect(deprecated, reason = "the provider that the binary uses")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    static REACHED: AtomicUsize = AtomicUsize::new(0);
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    let routes = Router::new()
        .route("/hop", get(async move || Redirect::temporary(&format!("http://127.0.0.1:{port}/inner"))))
        .route("/loop", get(async || Redirect::temporary("/loop")))
        .route("/inner", get(async || REACHED.fetch_add(1, Ordering::SeqCst).to_string()));
    tokio::spawn(axum::serve(listener, routes).into_future());
    let fetch = async |allowed, redirects, path| {
        let client = team(allowed).client(reqwest::Client::builder(), redirects).unwrap();
        let request = client.request(Method::GET, format!("http://localhost:{port}{path}").parse().unwrap()).unwrap();
        let response = request.send().await.map_err(|error| refusal_in(&error).unwrap().to_string());
        response.map(|response| response.status().as_u16())
    };

    assert!(fetch("localhost", Redirects::Anywhere, "/hop").await.unwrap_err().contains("loopback address"));
    assert!(fetch("loopback", Redirects::SameOrigin, "/hop").await.unwrap_err().contains("another origin"));
    assert!(fetch("loopback", Redirects::SameOrigin, "/loop").await.unwrap_err().contains("too many"));
    assert_eq!(fetch("loopback", Redirects::Never, "/hop").await, Ok(307));
    assert_eq!(REACHED.load(Ordering::SeqCst), 0);
    assert_eq!(fetch("loopback", Redirects::Anywhere, "/hop").await, Ok(200));
}
