use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::Process;

/// A new authority, `ca.pem`, and what it issued for 127.0.0.1: `cert.pem` with `key.pem`.
pub struct Certificates(TempDir);

impl Certificates {
    #[expect(clippy::new_without_default, reason = "it runs a program")]
    pub fn new() -> Certificates {
        let folder = TempDir::new_in("/tmp").expect("a temporary folder");
        let request = "req -x509 -nodes -days 1 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1";
        let authority = "-subj /CN=authority -keyout ca.key -out ca.pem";
        let issued = "-subj /CN=loopback -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key \
                      -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
        for options in [authority, issued] {
            let mut openssl = Command::new("openssl");
            openssl.args(request.split_whitespace().chain(options.split_whitespace()));
            let status = Process::spawn(openssl.current_dir(&folder).stderr(Stdio::null())).0.wait();
            assert!(status.is_ok_and(|status| status.success()), "openssl failed; it must be version 3");
        }
        Certificates(folder)
    }

    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_string_lossy().into_owned()
    }
}
