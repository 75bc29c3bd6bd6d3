//! A posted form. If the login has ended, the form is carried through the login page and then shown again.

use axum::extract::{FromRequest, Request};
use axum::response::Response;
use maud::{Markup, html};
use sightline_proto::{Status, error_code};

use super::fields::Fields;
use super::view::layout::{self, Section};
use super::view::parts;
use super::visit::Visit;
use super::{Result, session};
use crate::Gateway;

pub struct Submission {
    pub visit: Visit,
    pub form: Fields,
    /// It was sent before the visitor logged in, perhaps by someone else, so it must not act.
    was_kept: bool,
}

/// Why a form did nothing.
pub enum NotDone {
    Refused(Status),
    LoggedInSince,
}

impl FromRequest<Gateway> for Submission {
    type Rejection = Response;

    async fn from_request(request: Request, gateway: &Gateway) -> Result<Submission, Response> {
        let (uri, headers) = (request.uri().clone(), request.headers().clone());
        let mut form = Fields::from_request(request, gateway).await?;
        let was_kept = form.has(session::KEPT_FORM);
        if was_kept {
            form = Fields::unpack(form.get(session::KEPT_FORM)).map_err(|failure| layout::refusal(&failure))?;
        }
        match Visit::open(gateway, &uri, &headers).await {
            Ok(Some(visit)) => Ok(Submission { visit, form, was_kept }),
            Ok(None) => Err(session::ask_to_log_in_again(&uri, &form)),
            Err(failure) => Err(layout::refusal(&failure)),
        }
    }
}

impl Submission {
    /// Makes the form's change, and notes it in the audit log under the page and the button that was pressed.
    pub async fn carry_out<T>(
        &self,
        action: &str,
        target: &str,
        change: impl Future<Output = Result<T>>,
    ) -> Result<T, NotDone> {
        if self.was_kept {
            return Err(NotDone::LoggedInSince);
        }
        let Visit { gateway, caller, .. } = &self.visit;
        let audit = gateway.bus.audit(caller, &format!("page {action:.40}"), &format!("{target:.200}"));
        let outcome = change.await;
        audit.finish(outcome.as_ref().map_or_else(|failure| error_code(failure.code()), |_| "ok")).await;
        outcome.map_err(NotDone::Refused)
    }

    /// The page again, under the reason. `body` holds the form with what was typed.
    pub fn show_again(&self, reason: &NotDone, section: Section, top: Markup, body: Result) -> Response {
        let page =
            |notice: Markup, body| layout::page(&self.visit, section, section.name(), html! { (top) (notice) }, body);
        match reason {
            NotDone::Refused(failure) => {
                layout::failed(failure, page(parts::failure(failure), Ok(body.unwrap_or_default())))
            }
            NotDone::LoggedInSince => {
                let text =
                    "You are logged in again. Nothing has been done yet: check the form below, and send it again.";
                page(html! { div.notice.warn role="status" { (text) } }, body)
            }
        }
    }
}
