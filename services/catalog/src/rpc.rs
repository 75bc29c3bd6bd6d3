//! The gRPC face of the catalog. Each RPC is the method of the same name, given its caller.

use sightline_proto::catalog::*;
use sightline_proto::common::Empty;
use sightline_proto::{Caller, rpcs};

rpcs! {
    impl Catalog for crate::Catalog {
        create_workspace(WorkspaceName) -> Workspace;
        list_workspaces(Empty) -> Workspaces;
        find_workspace(WorkspaceName) -> Workspace;
        remove_workspace(WorkspaceName) -> Empty;
        move_workspace(MoveWorkspaceRequest) -> Workspace;
        begin_merge(BeginMergeRequest) -> MergedSources;
        finish_merge(FinishMergeRequest) -> Empty;
        list_removals(Empty) -> Removals;
        create_token(CreateTokenRequest) -> NewToken;
        list_tokens(Empty) -> Tokens;
        revoke_token(TokenName) -> Empty;
        authenticate(Secret) -> Caller;
        open_folder(OpenFolderRequest) -> Source;
        add_source(AddSourceRequest) -> AddedSource;
        webhook(WebhookDelivery) -> Empty;
        begin_push(Manifest) -> Hashes;
        push_contents(Contents) -> Empty;
        commit_push(Manifest) -> SyncReport;
        inspect(Empty) -> Inspection;
        measure_backlog(Empty) -> Backlog;
        retry_failed(Empty) -> Empty;
        record_audit(AuditEntry) -> Empty;
        list_audit(AuditQuery) -> AuditLog;
        save_paste(Paste) -> PasteId;
        get_paste(PasteId) -> Paste;
        list_sources(Empty) -> Sources;
        list_sources_in_view(Empty) -> Sources;
        remove_source(SourceSelector) -> Empty;
        resolve(SourceSelector) -> Source;
        sync(SourceSelector) -> SyncReport;
        changes(ChangesRequest) -> Delta;
        read_file(ReadFileRequest) -> FileContent;
        read_files(ReadFilesRequest) -> Blobs;
        compare(CompareRequest) -> Comparison;
        recent_authors(AuthorsRequest) -> Authors;
        find_companions(CompanionsRequest) -> Companions;
        locate_in_repository(SourceSelector) -> RepositoryPath;
        get_contents(Hashes) -> Blobs;
        get_facts(FactKeys) -> Blobs;
        claim_job(FactKeys) -> Claim;
        put_facts(Extractions) -> Empty;
    }
}
