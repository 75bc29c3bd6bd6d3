//! One suite for both databases.

use sightline_testkit::Postgres;

use super::*;

const FIRST: &str = "CREATE TABLE things (name TEXT PRIMARY KEY, size BIGINT, weight DOUBLE PRECISION, data BLOB)";
const SECOND: &str = "ALTER TABLE things ADD COLUMN note TEXT; CREATE INDEX things_by_size ON things (size)";

async fn count(db: &Db) -> u64 {
    db.first("SELECT COUNT(*) FROM things", params![]).await.unwrap().unwrap().unsigned(0).unwrap()
}

async fn suite(db: Db, other_process: Db) {
    let (first, second) = tokio::join!(db.migrate("test", &[FIRST]), other_process.migrate("test", &[FIRST]));
    first.and(second).unwrap();

    let insert = "INSERT INTO things VALUES ($1, $2, $3, $4)";
    db.execute(insert, params!["a", None::<i64>, 1.5, vec![0u8, 255]]).await.unwrap();
    db.execute(insert, params!["B", 7, None::<f64>, None::<Vec<u8>>]).await.unwrap();
    assert!(db.execute(insert, params!["a", 1, 1.0, vec![0u8]]).await.unwrap_err().is_duplicate());

    db.migrate("test", &[FIRST, SECOND]).await.unwrap();
    let rows = db.all("SELECT name, size, weight, data, note FROM things ORDER BY name", params![]).await.unwrap();
    assert_eq!(rows[0].get::<String>(0).unwrap(), "B", "text sorts by byte");
    assert_eq!(rows[1].get::<Option<i64>>(1).unwrap(), None);
    assert_eq!(rows[1].get::<f64>(2).unwrap(), 1.5);
    assert_eq!(rows[1].get::<Vec<u8>>(3).unwrap(), [0, 255]);

    let refusal = db.migrate("test", &[FIRST]).await.unwrap_err().to_string();
    assert!(refusal.contains("written by a newer Sightline"), "{refusal}");
    assert!(db.migrate("test", &[FIRST, SECOND, "DELETE FROM things; NOT SQL"]).await.is_err());
    assert_eq!(count(&db).await, 2, "a failed migration changes nothing");

    let many = || (0..1000).map(|number| params![format!("n{number}"), number]).collect();
    let mut abandoned = db.begin().await.unwrap();
    abandoned.insert_all("INSERT INTO things (name, size) VALUES {}", many()).await.unwrap();
    drop(abandoned);
    let mut tx = db.begin().await.unwrap();
    tx.insert_all("INSERT INTO things (name, size) VALUES {}", many()).await.unwrap();
    tx.commit().await.unwrap();
    let sizes = (100..1000).map(Value::from).collect();
    let found = db.all_in("SELECT name FROM things WHERE name <> $1 AND size IN ({})", params!["n100"], sizes).await;
    assert_eq!(found.unwrap().len(), 899);

    let held = db.lock("job").await.unwrap();
    assert!(other_process.try_lock("job").await.unwrap().is_none());
    assert!(other_process.try_lock("another job").await.unwrap().is_some());
    drop(held);
    other_process.lock("job").await.unwrap();
}

#[tokio::test]
async fn on_sqlite() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("test.db");
    suite(Db::sqlite(&path).await.unwrap(), Db::sqlite(&path).await.unwrap()).await;
}

#[tokio::test]
async fn on_postgres() {
    let postgres = Postgres::start();
    suite(Db::postgres(&postgres.url()).await.unwrap(), Db::postgres(&postgres.url()).await.unwrap()).await;
}

#[test]
fn a_secret_opens_only_in_its_context_and_survives_rotation() {
    let (old, new) = ("11".repeat(32), "22".repeat(32));
    let sealed = Sealer::new(std::slice::from_ref(&old)).unwrap().seal("row 1", b"hunter2");
    let rotated = Sealer::new(&[new.clone(), old]).unwrap();
    assert!(rotated.open("row 2", &sealed).is_err());
    let resealed = rotated.reseal("row 1", &sealed).unwrap().unwrap();
    let only_new = Sealer::new(&[new]).unwrap();
    assert!(only_new.open("row 1", &sealed).is_err());
    assert_eq!(only_new.open("row 1", &resealed).unwrap(), b"hunter2");
}

#[tokio::test]
async fn a_checkpoint_empties_the_log_but_waits_for_no_other_writer() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("store.db");
    let log_bytes = || path.with_extension("db-wal").metadata().map_or(0, |file| file.len());
    let (db, other) = (Db::sqlite(&path).await.unwrap(), Db::sqlite(&path).await.unwrap());
    db.execute("CREATE TABLE kept (id BIGINT)", Vec::new()).await.unwrap();
    let mut writing = other.begin().await.unwrap();
    writing.execute("INSERT INTO kept VALUES (1)", Vec::new()).await.unwrap();
    db.checkpoint().await.unwrap();
    writing.commit().await.unwrap();
    assert_ne!(log_bytes(), 0);

    db.checkpoint().await.unwrap();
    assert_eq!(log_bytes(), 0);
    assert_eq!(db.all("SELECT id FROM kept", Vec::new()).await.unwrap().len(), 1);
}
