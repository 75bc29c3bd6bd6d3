//! The gRPC face of the service. Each RPC goes to the replica that holds its session.

use std::sync::Arc;

use futures::future::BoxFuture;
use sightline_proto::catalog::Source;
use sightline_proto::lsp::{self, *};
use sightline_proto::{Answer, Caller, Code, Request, Response, Status, async_trait};

use crate::placement::Placement;
use crate::pool::{Pool, session_key};
use crate::session::Session;
use crate::{Result, diagnostics, edit, lifecycle, navigate, queries};

/// On a request passed on by another replica: whether the session is thought `held`, or may be made.
const FORWARDED: &str = "sightline-lsp-forwarded";
/// On an error from within a session, which another replica would not cure.
const FROM_SESSION: &str = "sightline-lsp-session";

pub struct Service {
    pub pool: Arc<Pool>,
    pub placement: Placement,
}

type Forward<M, R> = fn(lsp::Client, Request<M>) -> BoxFuture<'static, Answer<R>>;

/// Either another replica has answered, or this one must.
enum Routed<M, R> {
    Answered(Response<R>),
    Here(Caller, Box<Source>, M),
}

impl Service {
    async fn route<M: Clone, R>(
        &self,
        request: Request<M>,
        target: &Target,
        send: Forward<M, R>,
    ) -> Result<Routed<M, R>> {
        let is_thought_held = request.metadata().get(FORWARDED).map(|mark| mark == "held");
        let (caller, message) = Caller::split(request)?;
        let source = self.pool.source(&caller, target).await?;
        let (key, bus) = (session_key(&caller, &source), &self.pool.bus);
        let is_here = caller.local || !bus.is_clustered() || self.pool.holds(&key) || is_thought_held == Some(false);
        if !is_here {
            if is_thought_held.is_some() {
                return Err(Status::unavailable("the session has ended"));
            }
            let forward = |instance: &str, mark: &'static str| {
                let mut request = Request::new(message.clone());
                request.metadata_mut().insert(FORWARDED, mark.try_into().expect("the mark is ASCII"));
                send(lsp::client(bus.channel(&caller).at(instance)), request)
            };
            if let Some(holder) = self.placement.last_known(&key) {
                match forward(&holder, "held").await {
                    Err(error) if error.code() == Code::Unavailable && !error.metadata().contains_key(FROM_SESSION) => {
                    }
                    answer => return answer.map(Routed::Answered),
                }
            }
            let holder = self.placement.call_roll(&key).await?;
            if holder != bus.instance() {
                return forward(&holder, "chosen").await.map(Routed::Answered);
            }
        }
        Ok(Routed::Here(caller, Box::new(source), message))
    }

    async fn session(&self, caller: &Caller, source: &Source) -> Result<Arc<Session>> {
        let session = self.pool.session(caller, source)?;
        session.catch_up(source.revision).await.map_err(|error| session_error(&session, &error))?;
        Ok(session)
    }
}

fn session_error(session: &Session, error: &Status) -> Status {
    let mut error = session.announcer.scrub_error(error);
    error.metadata_mut().insert(FROM_SESSION, 1.into());
    error
}

/// Each handler has the form `async fn(&Arc<Session>, &Target, Request) -> Result<Reply>`.
macro_rules! session_rpcs {
    ($($name:ident($request:ty) -> $reply:ty = $handler:path;)*) => {
        #[async_trait]
        impl Lsp for Service {
            $(async fn $name(&self, request: Request<$request>) -> Answer<$reply> {
                let target = request.get_ref().target.clone().unwrap_or_default();
                let send: Forward<_, _> = |mut client, request| Box::pin(async move { client.$name(request).await });
                let (caller, source, message) = match self.route(request, &target, send).await? {
                    Routed::Answered(response) => return Ok(response),
                    Routed::Here(caller, source, message) => (caller, source, message),
                };
                let session = self.session(&caller, &source).await?;
                let mut reply = $handler(&session, &target, message).await.map_err(|error| session_error(&session, &error))?;
                reply.notes.extend(source.stale.map(|_| "The source could not be read, so this may be out of date.".to_owned()));
                Ok(Response::new(reply))
            })*

            async fn list_documents(&self, request: Request<Query>) -> Answer<Documents> {
                let caller = match request.extensions().get::<Caller>() {
                    Some(caller) if caller.local => caller.clone(),
                    _ => {
                        let target = request.get_ref().target.clone().unwrap_or_default();
                        let send: Forward<_, _> =
                            |mut client, request| Box::pin(async move { client.list_documents(request).await });
                        match self.route(request, &target, send).await? {
                            Routed::Answered(response) => return Ok(response),
                            Routed::Here(caller, ..) => caller,
                        }
                    }
                };
                let documents = self.pool.of(&caller).into_iter().flat_map(|session| lifecycle::documents(&session));
                Ok(Response::new(Documents { documents: documents.collect() }))
            }
        }
    };
}

session_rpcs! {
    start(Query) -> Outcome = lifecycle::start;
    restart(Query) -> Outcome = lifecycle::restart;
    open(OpenRequest) -> Outcome = lifecycle::open;
    close(Query) -> Outcome = lifecycle::close;
    watch(Query) -> Outcome = lifecycle::watch;
    hover(Query) -> Json = queries::hover;
    complete(Query) -> Json = queries::complete;
    code_actions(Query) -> Json = queries::code_actions;
    diagnostics(Query) -> Json = diagnostics::report;
    ask(AskRequest) -> Json = queries::ask;
    navigate(NavigateRequest) -> Locations = navigate::navigate;
    rename(EditRequest) -> Edit = edit::rename;
    apply_code_action(EditRequest) -> Edit = edit::apply_code_action;
}
