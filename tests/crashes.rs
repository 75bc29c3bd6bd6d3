//! Whenever indexing is killed, the next start finishes it.

use std::process::Stdio;
use std::time::Instant;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use sightline_store::{Db, params};
use sightline_testkit::{Postgres, Process};

use crate::support::{Sandbox, modules};

fn survives_kills(sandbox: &Sandbox) {
    let mut random = StdRng::seed_from_u64(3);
    modules(&sandbox.project(), 80);
    // How long a whole run takes here, so that the kills fall all through one.
    let started = Instant::now();
    sandbox.fresh_export();
    let whole = started.elapsed();
    for round in 0..3 {
        for _ in 0..3 {
            let _killed = Process::spawn(sandbox.command(&["index"]).stdout(Stdio::null()));
            std::thread::sleep(whole.mul_f64(random.random_range(0.05..0.7)));
        }
        assert!(sandbox.export() == sandbox.fresh_export(), "round {round}");
        for entry in std::fs::read_dir(sandbox.project().join("pkg")).unwrap().flatten() {
            std::fs::write(entry.path(), format!("# {round}\n{}", std::fs::read_to_string(entry.path()).unwrap()))
                .unwrap();
        }
    }
}

#[test]
fn on_sqlite() {
    survives_kills(&Sandbox::new(&[]));
}

#[test]
fn on_postgres() {
    let postgres = Postgres::start();
    survives_kills(&Sandbox::new(&[]).with("SIGHTLINE_DATABASE_URL", &postgres.url()));
}

#[tokio::test]
async fn a_store_from_a_newer_version_is_refused() {
    let sandbox = Sandbox::new(&[]);
    sandbox.run(&["index"]);
    let db = Db::sqlite(&sandbox.path("data/sightline.db")).await.unwrap();
    db.execute("UPDATE schema_versions SET version = 999 WHERE service = 'catalog'", params![]).await.unwrap();
    assert!(sandbox.fail(&["index"]).contains("written by a newer Sightline"));
    assert!(sandbox.fail(&["doctor"]).contains("written by a newer Sightline"));
}
