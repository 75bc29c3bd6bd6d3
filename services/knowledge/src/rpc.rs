//! The gRPC face of the service. Most RPCs open a [`Desk`] and call its method of the same name.

use sightline_proto::common::Empty;
use sightline_proto::knowledge::*;
use sightline_proto::{Caller, Request, Response, async_trait};

use crate::Service;
use crate::desk::{Access, Desk};

macro_rules! desk_rpcs {
    ($($access:ident { $($request:ty: $($name:ident),+;)* })*) => {
        #[async_trait]
        impl Knowledge for Service {
            $($($(async fn $name(&self, request: Request<$request>) -> sightline_proto::Answer<Answer> {
                let (caller, request) = Caller::split(request)?;
                let desk = Desk::open(self, caller, &request.source_name, &request.language, Access::$access).await?;
                let json = desk.$name(request).await?.to_string();
                Ok(Response::new(Answer { json, state_json: desk.state().to_string() }))
            })+)*)*

            async fn get_bias(&self, request: Request<ProfileRequest>) -> sightline_proto::Answer<Bias> {
                let (caller, request) = Caller::split(request)?;
                self.bias(&caller, &request).await.map(Response::new)
            }

            async fn export_all(&self, request: Request<Empty>) -> sightline_proto::Answer<Bundle> {
                self.export(&Caller::split(request)?.0).await.map(Response::new)
            }

            async fn import_all(&self, request: Request<Bundle>) -> sightline_proto::Answer<Answer> {
                let (caller, bundle) = Caller::split(request)?;
                let json = self.import(&caller, &bundle.json).await?.to_string();
                Ok(Response::new(Answer { json, ..Answer::default() }))
            }
        }
    };
}

desk_rpcs! {
    Shared {
        Window: doctor, count, scan, guide, map_vault, draft_map, audit_tags, calibrate;
        Window: review_next, get_intent, teach, history, list_approvals, analyze_inbox, analyze_trace, review_lessons;
        Question: connect_notes, explain_relationship, explain_note, dependents, flow, check_rule, check_indexed;
        Question: suggest_links, bridges, suggest_tags, suggest_properties, resolve_links, read_report;
        ReportRequest: build_report;
        Recall: read_artifact, search_memory, export_context;
        ProfileRequest: get_profile, list_profiles;
    }
    Exclusive {
        Verdict: apply, reject, revoke, grow, approve_draft;
        Edit: write_note, patch_properties;
        Material: ingest_artifacts, record_trace;
        Recall: delete_artifact;
        ProfileRequest: create_profile, switch_profile;
    }
}
