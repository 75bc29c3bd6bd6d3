//! Which services answer.

use std::time::Duration;

use futures::FutureExt;
use futures::future::join_all;
use maud::{Markup, html};
use sightline_proto::{
    Caller, Code, catalog, common::Empty, embedder, graph, insight, knowledge, lineai, lsp, registry, search, tracer,
};

use super::view::parts::count;
use super::visit::Visit;

const PATIENCE: Duration = Duration::from_secs(2);

/// Indexers answer no requests, so all that is known of them is how many files are `queued`.
pub async fn card(visit: &Visit, queued: Option<u64>) -> Markup {
    // A running service refuses a caller with no scopes, and does no work for it.
    let channel = visit.gateway.bus.channel(&Caller::default()).within(PATIENCE);
    macro_rules! probes {
        ($($service:ident.$rpc:ident($request:expr)),*) => {
            [$(async { (stringify!($service), $service::client(channel.clone()).$rpc($request).await.err()) }.boxed()),*]
        };
    }
    let answers = join_all(probes![
        catalog.list_sources(Empty {}),
        embedder.describe(Empty {}),
        graph.load(graph::Selector::default()),
        search.find(search::Query::default()),
        lsp.list_documents(lsp::Query::default()),
        knowledge.count(knowledge::Window::default()),
        registry.list_servers(Empty {}),
        tracer.run(tracer::RunRequest::default()),
        insight.find_owners(insight::OwnersRequest::default()),
        lineai.get_host(Empty {})
    ]);
    html! {
        section.card #services {
            h2 { "Services" small { @if visit.gateway.bus.is_clustered() { "over NATS" } @else { "in this process" } } }
            ul.services {
                @for (name, refusal) in answers.await {
                    @match refusal.filter(|refusal| refusal.code() != Code::PermissionDenied) {
                        None => li { (name) span.state.good { "up" } },
                        Some(failure) => li title=(failure.message()) { (name) span.state.bad { "down" } },
                    }
                }
            }
            @if let Some(queued) = queued { p.hint { "Waiting for an indexer: " (count(queued, "file")) "." } }
        }
    }
}
