//! What one caller may ask of one gateway. Operators set these limits, and have none.

use std::num::NonZeroU32;
use std::sync::atomic::{AtomicU32, Ordering};

use governor::clock::Clock;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use sightline_proto::{Caller, Status, try_again};
use sightline_settings::{Setting, Settings};

const REQUESTS: Setting =
    Setting::new("SIGHTLINE_REQUESTS_PER_MINUTE", "Requests that one caller may send to one gateway; 0 for no limit.")
        .or("6000");
const UPLOADS: Setting =
    Setting::new("SIGHTLINE_UPLOAD_MIB_PER_MINUTE", "MiB that one caller may send to one gateway; 0 for no limit.")
        .or("1024");
pub const SETTINGS: &[Setting] = &[REQUESTS, UPLOADS];

/// Callers who have gone quiet are forgotten after this many checks.
const FORGET_EVERY: u32 = 10_000;

pub struct Limits {
    requests: Option<Allowance>,
    kibibytes: Option<Allowance>,
}

impl Limits {
    pub fn new(settings: &Settings) -> anyhow::Result<Limits> {
        let (requests, mebibytes): (u32, u32) = (settings.require(REQUESTS)?, settings.require(UPLOADS)?);
        Ok(Limits {
            requests: Allowance::new(requests, format!("{requests} requests")),
            kibibytes: Allowance::new(mebibytes.saturating_mul(1024), format!("{mebibytes} MiB")),
        })
    }

    pub fn count_request(&self, caller: &Caller) -> Result<(), Status> {
        self.requests.as_ref().map_or(Ok(()), |allowance| allowance.spend(caller, 1))
    }

    pub fn count_upload(&self, caller: &Caller, bytes: usize) -> Result<(), Status> {
        let kibibytes = u32::try_from(bytes >> 10).unwrap_or(u32::MAX);
        self.kibibytes.as_ref().map_or(Ok(()), |allowance| allowance.spend(caller, kibibytes))
    }
}

struct Allowance {
    limiter: DefaultKeyedRateLimiter<(String, String)>,
    description: String,
    checks: AtomicU32,
}

impl Allowance {
    fn new(per_minute: u32, description: String) -> Option<Allowance> {
        let limiter = RateLimiter::keyed(Quota::per_minute(NonZeroU32::new(per_minute)?));
        Some(Allowance { limiter, description, checks: AtomicU32::new(0) })
    }

    fn spend(&self, caller: &Caller, amount: u32) -> Result<(), Status> {
        let Some(amount) = NonZeroU32::new(amount).filter(|_| !caller.operator) else { return Ok(()) };
        if self.checks.fetch_add(1, Ordering::Relaxed).is_multiple_of(FORGET_EVERY) {
            self.limiter.retain_recent();
        }
        let limit = format_args!("the limit is {} a minute", self.description);
        match self.limiter.check_key_n(&(caller.workspace.clone(), caller.subject.clone()), amount) {
            Ok(Ok(())) => Ok(()),
            Ok(Err(refusal)) => {
                let seconds = refusal.wait_time_from(self.limiter.clock().now()).as_secs() + 1;
                Err(try_again(limit, seconds))
            }
            Err(_) => Err(Status::resource_exhausted(format!("this request alone is too much: {limit}"))),
        }
    }
}
