//! Sign-in with JWTs, against a fake identity provider that publishes real keys.

use std::process::Command;
use std::sync::{Arc, Mutex};

use axum::Json;
use axum::http::{HeaderMap, Uri};
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, EncodingKey, Header, get_current_timestamp};
use reqwest::Method;
use sightline_testkit::free_port;

use super::*;
use crate::support::eventually;

const PUBLIC: &str = "https://sightline.example.com";

struct Key {
    id: &'static str,
    algorithm: Algorithm,
    secret: EncodingKey,
}

impl Key {
    fn new(id: &'static str, algorithm: Algorithm) -> Key {
        let openssl = |script| Command::new("sh").args(["-c", script]).output().unwrap().stdout;
        let secret = match algorithm {
            Algorithm::RS256 => {
                EncodingKey::from_rsa_der(&openssl("openssl genrsa 2048 | openssl rsa -traditional -outform DER"))
            }
            _ => EncodingKey::from_ec_der(&openssl(
                "openssl ecparam -genkey -noout -name prime256v1 | openssl pkcs8 -topk8 -nocrypt -outform DER",
            )),
        };
        Key { id, algorithm, secret }
    }

    fn public(&self) -> Value {
        let mut key = json!(Jwk::from_encoding_key(&self.secret, self.algorithm).unwrap());
        key["kid"] = json!(self.id);
        key
    }

    fn sign(&self, claims: &Value) -> String {
        let mut header = Header::new(self.algorithm);
        header.kid = Some(self.id.to_owned());
        jsonwebtoken::encode(&header, claims, &self.secret).unwrap()
    }
}

async fn fake_provider(keys: Arc<Mutex<Vec<Value>>>) -> String {
    let answer = async move |headers: HeaderMap, uri: Uri| {
        let own = format!("http://{}", headers["host"].to_str().unwrap());
        Json(match uri.path() {
            "/.well-known/openid-configuration" => json!({ "issuer": own, "jwks_uri": format!("{own}/keys") }),
            _ => json!({ "keys": *keys.lock().unwrap() }),
        })
    };
    listen(Router::new().fallback(answer)).await
}

fn with_oidc(issuer: &str) -> Sandbox {
    let grants = "payments=payments:read+write,leads=payments:review,leads=web:read,sre=operator";
    (Sandbox::new(&[]).with("SIGHTLINE_OIDC_ISSUER", issuer))
        .with("SIGHTLINE_PUBLIC_URL", PUBLIC)
        .with("SIGHTLINE_OIDC_GRANTS", grants)
        .with("SIGHTLINE_OIDC_GROUPS_CLAIM", "realm.groups")
}

#[tokio::test]
async fn groups_open_workspaces_and_only_the_issuers_tokens_for_us_count() {
    let (key, next_key) = (Key::new("one", Algorithm::RS256), Key::new("two", Algorithm::ES256));
    let published = Arc::new(Mutex::new(vec![json!({ "kty": "unheard of" }), key.public()]));
    let issuer = fake_provider(published.clone()).await;
    let sandbox = with_oidc(&issuer);
    for name in ["payments", "web", "secret"] {
        sandbox.run(&["workspace", "create", name]);
    }
    let server = sandbox.serve(&[]).await;
    let claims = |changes: Value| {
        let mut claims = json!({
            "iss": issuer, "aud": format!("{PUBLIC}/mcp"), "sub": "u1", "exp": get_current_timestamp() + 600,
            "realm": { "groups": ["payments"] },
        });
        claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        claims.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        claims
    };
    let me = async |path: &str, token: String| {
        let (status, answer) = server.rest(Method::GET, &format!("{path}/me"), &token, Value::Null).await;
        format!("{status} {}", if status == 200 { &answer["data"]["scopes"] } else { &answer["error"]["message"] })
    };

    let (lead, past) = (json!({ "groups": ["payments", "leads"] }), get_current_timestamp() - 600);
    let cases = [
        ("", json!({}), r#"200 ["read","write"]"#),
        ("/workspaces/payments", json!({ "realm": lead }), r#"200 ["read","write","review"]"#),
        (
            "/workspaces/payments",
            json!({ "realm": lead, "scope": "openid sightline:read sightline:admin" }),
            r#"200 ["read"]"#,
        ),
        ("/workspaces/web", json!({ "realm": lead }), r#"200 ["read"]"#),
        ("/workspaces/secret", json!({ "realm": { "groups": "sre" } }), r#"200 ["read","write","review","call","#),
        ("", json!({ "realm": lead }), "400 \"name a workspace"),
        ("", json!({ "realm": null }), "403 \"none of your groups"),
        ("/workspaces/secret", json!({}), "403 \"none of your groups"),
        ("/workspaces/absent", json!({}), "403 \"none of your groups"),
        ("", json!({ "aud": "https://other.example.com" }), "401 \"the token is meant for another audience"),
        ("", json!({ "aud": format!("{PUBLIC}/workspaces/web/mcp") }), "401 \"the token is meant for another audience"),
        ("", json!({ "aud": ["other", format!("{PUBLIC}/mcp?toolsets=lean")] }), r#"200 ["read","write"]"#),
        ("", json!({ "aud": format!("https://other.example.com?{PUBLIC}") }), "401 \"the token is meant for another"),
        ("", json!({ "aud": null }), "401 \"the token has no `aud`"),
        ("", json!({ "iss": "https://other.example.com" }), "401 \"the token is from another issuer"),
        ("", json!({ "exp": past }), "401 \"the token has expired"),
        ("", json!({ "exp": null }), "401 \"the token has no `exp`"),
        ("", json!({ "nbf": past + 1200 }), "401 \"the token is not valid yet"),
    ];
    for (path, changes, expected) in cases {
        let answer = me(path, key.sign(&claims(changes.clone()))).await;
        assert!(answer.starts_with(expected), "{path} {changes}: {answer}");
    }

    let good = claims(json!({}));
    let with_public_key_as_secret = EncodingKey::from_secret(key.public()["n"].as_str().unwrap().as_bytes()).unwrap();
    let forged = [
        Key { algorithm: Algorithm::HS256, secret: with_public_key_as_secret, ..key }.sign(&good),
        Key::new("one", Algorithm::ES256).sign(&good),
        next_key.sign(&good),
        format!("eyJhbGciOiJub25lIn0.{}.", key.sign(&good).split('.').nth(1).unwrap()),
    ];
    for token in forged {
        assert!(me("", token).await.starts_with("401 \"the token is not"));
    }
    *published.lock().unwrap() = vec![next_key.public()];
    eventually("the new key is known", async || me("", next_key.sign(&good)).await.starts_with("200").then_some(()))
        .await;
    assert!(me("", key.sign(&good)).await.starts_with("401"), "the old key went with it");

    let client = Client::http(&format!("{}/mcp", server.url), &next_key.sign(&good)).await;
    propose(&client, "refunds need a second signature because of fraud").await;
    let log = sandbox.run_json(&["audit", "--workspace", "payments", "--json"]);
    assert!(
        log.as_array()
            .unwrap()
            .iter()
            .any(|entry| entry["subject"] == "oidc:u1" && entry["target"] == "ingest_artifacts")
    );
}

#[tokio::test]
async fn a_client_without_a_token_is_led_to_the_issuer() {
    let issuer = format!("http://127.0.0.1:{}", free_port());
    let sandbox = with_oidc(&issuer);
    let server = sandbox.serve(&[]).await;
    for path in ["/mcp", "/workspaces/web/mcp", "/mcp?toolsets=lean&results=text"] {
        let refusal = reqwest::Client::new().post(format!("{}{path}", server.url)).send().await.unwrap();
        let place = format!("/.well-known/oauth-protected-resource{path}");
        assert_eq!(refusal.headers()["www-authenticate"], format!("Bearer resource_metadata=\"{PUBLIC}{place}\""));
        let metadata: Value = reqwest::get(format!("{}{place}", server.url)).await.unwrap().json().await.unwrap();
        assert_eq!(
            [&metadata["resource"], &metadata["authorization_servers"][0]],
            [&format!("{PUBLIC}{path}"), &issuer]
        );
    }
    let (status, answer) =
        server.rest(Method::GET, "/me", &Key::new("one", Algorithm::ES256).sign(&json!({})), Value::Null).await;
    assert!(status == 503 && answer.to_string().contains("cannot be fetched"), "the issuer is down: {answer}");
    assert_eq!(server.rest(Method::GET, "/me", ADMIN_TOKEN, Value::Null).await.0, 200);

    for (name, value, complaint) in [
        ("SIGHTLINE_OIDC_GRANTS", "eng=payments:reed", "unknown scope `reed`"),
        ("SIGHTLINE_OIDC_GRANTS", "eng", "GROUP=WORKSPACE"),
        ("SIGHTLINE_OIDC_ISSUER", "http://id.example.com", "must use https"),
        ("SIGHTLINE_PUBLIC_URL", "", "SIGHTLINE_PUBLIC_URL must be set"),
    ] {
        assert!(with_oidc(&issuer).with(name, value).fail(&["serve", "--listen", "127.0.0.1:0"]).contains(complaint));
    }
}
