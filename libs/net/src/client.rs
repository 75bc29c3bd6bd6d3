//! An HTTP client that connects only where the guard allows.
//!
//! Names are checked as they are resolved for the connection, so a name cannot pass and then point elsewhere.
//! Addresses skip the resolver, so they are checked in the first URL and in each redirect.

use std::error::Error;

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::redirect::Policy;
use reqwest::{ClientBuilder, Method, RequestBuilder, Response};
use url::Url;

use crate::{Guard, Refusal};

const MAX_REDIRECTS: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Redirects {
    /// The 3xx response is returned.
    Never,
    /// For requests with credentials in headers of their own, which a redirect would carry along.
    SameOrigin,
    Anywhere,
}

/// A cheap handle to a connection pool.
#[derive(Clone, Debug)]
pub struct Client {
    http: reqwest::Client,
    guard: Option<Guard>,
}

impl Client {
    /// For a URL from the operator's own settings, which needs no guard.
    pub fn unguarded(builder: ClientBuilder) -> reqwest::Result<Client> {
        Ok(Client { http: builder.build()?, guard: None })
    }

    pub fn request(&self, method: Method, url: Url) -> Result<RequestBuilder, Refusal> {
        self.guard.as_ref().map_or(Ok(()), |guard| guard.check_url(&url))?;
        Ok(self.http.request(method, url))
    }
}

impl Guard {
    /// Finishes `builder`, replacing its resolver and its redirect policy.
    pub fn client(&self, builder: ClientBuilder, redirects: Redirects) -> reqwest::Result<Client> {
        let guard = self.clone();
        let policy = Policy::custom(move |attempt| {
            let leaves_origin = attempt.previous().first().is_none_or(|first| first.origin() != attempt.url().origin());
            match guard.check_url(attempt.url()) {
                _ if redirects == Redirects::Never => attempt.stop(),
                Err(refusal) => attempt.error(refusal),
                Ok(()) if attempt.previous().len() > MAX_REDIRECTS => {
                    attempt.error(Refusal::Url("the server redirects too many times"))
                }
                Ok(()) if leaves_origin && redirects == Redirects::SameOrigin => {
                    attempt.error(Refusal::Url("the server redirects to another origin, where credentials may not go"))
                }
                Ok(()) => attempt.follow(),
            }
        });
        let builder = if self.0.proxy { builder } else { builder.no_proxy() };
        let http = builder.dns_resolver(self.clone()).redirect(policy).referer(false).build()?;
        Ok(Client { http, guard: Some(self.clone()) })
    }
}

impl Resolve for Guard {
    fn resolve(&self, name: Name) -> Resolving {
        let guard = self.clone();
        Box::pin(async move { Ok(Box::new(Guard::resolve(&guard, name.as_str(), 0).await?.into_iter()) as Addrs) })
    }
}

fn causes(error: &reqwest::Error) -> impl Iterator<Item = &(dyn Error + 'static)> {
    std::iter::successors(Some(error as &(dyn Error + 'static)), |&error| error.source())
}

/// The guard's refusal, if that is why a request failed.
pub fn refusal_in(error: &reqwest::Error) -> Option<&Refusal> {
    causes(error).find_map(|cause| cause.downcast_ref())
}

/// The root cause of a failed request. reqwest's own text hides it, and quotes the URL, which may hold a key.
pub fn describe(error: &reqwest::Error) -> String {
    causes(error).skip(1).last().map_or_else(|| "the request failed".to_owned(), ToString::to_string)
}

/// The body, or `None` as soon as it passes `limit` bytes.
pub async fn read_at_most(mut response: Response, limit: usize) -> reqwest::Result<Option<Vec<u8>>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > limit {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Some(body))
}
