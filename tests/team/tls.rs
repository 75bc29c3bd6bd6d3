//! NATS and Postgres with passwords and TLS, under an authority made for the test.

use sightline_testkit::{Certificates, Nats, Postgres, Process};

use super::*;
use crate::support::eventually;

#[tokio::test]
async fn the_servers_take_passwords_and_must_prove_who_they_are() {
    let (trusted, strange) = (Certificates::new(), Certificates::new());
    let (nats, postgres) = (Nats::secured(&trusted, "p@ss word"), Postgres::secured(&trusted, "p@ss word"));
    let (ca, other_ca) = (trusted.path("ca.pem"), strange.path("ca.pem"));
    let nats_url = |password: &str| nats.url().replace("nats://", &format!("tls://sightline:{password}@"));
    let database_url = |password: &str, ca: &str| {
        format!("{}?sslmode=verify-full&sslrootcert={ca}", postgres.url().replace('@', &format!(":{password}@")))
    };
    let secured = || {
        (Sandbox::new(&[("a.py", "def f(): ...")]).with("SIGHTLINE_NATS_URL", &nats_url("p%40ss%20word")))
            .with("SIGHTLINE_NATS_CA", &ca)
            .with("SIGHTLINE_NATS_CERT", &trusted.path("cert.pem"))
            .with("SIGHTLINE_NATS_KEY", &trusted.path("key.pem"))
            .with("SIGHTLINE_DATABASE_URL", &database_url("p%40ss%20word", &ca))
    };
    let sandbox = secured();
    let server = sandbox.serve(&["."]).await;
    assert_eq!(server.mcp().await.find("a.py::f").await, ["a.py::f"]);

    for (url, cause) in
        [(database_url("hunter2", &ca), "password"), (database_url("p%40ss%20word", &other_ca), "certificate")]
    {
        let complaint = secured().with("SIGHTLINE_DATABASE_URL", &url).fail(&["token", "list"]);
        assert!(complaint.contains(cause) && !complaint.contains("hunter2"), "{complaint}");
    }
    for (name, value, cause) in
        [("SIGHTLINE_NATS_URL", nats_url("hunter2"), "authorization"), ("SIGHTLINE_NATS_CA", other_ca, "certificate")]
    {
        let refused = secured().with(name, &value);
        let mut command = refused.command(&["serve", "--role", "indexer", "--listen", "127.0.0.1:0"]);
        let _process = Process::spawn(command.stderr(std::fs::File::create(refused.path("log")).unwrap()));
        let log = async || std::fs::read_to_string(refused.path("log")).ok().filter(|log| log.contains("NATS"));
        let log = eventually("the refusal is logged", log).await;
        assert!(log.contains(cause) && !log.contains("hunter2"), "{log}");
    }
    assert!(secured().with("SIGHTLINE_NATS_CA", "absent.pem").fail(&["token", "list"]).contains("SIGHTLINE_NATS_CA"));
}
