//! MCP, for clients with and without the `initialize` handshake. rmcp's types stay inside this module.

mod local;
mod tools;

use std::sync::Arc;

use anyhow::Context;
pub use local::{LocalUser, local_caller};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult, PaginatedRequestParams,
    ServerCapabilities, ServerConfig,
};
use rmcp::service::{NotificationContext, RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use sightline_proto::{Caller, Status};

use crate::Gateway;
use crate::toolsets::Selection;

type McpContext = RequestContext<RoleServer>;

/// Serves one client on stdin and stdout until it leaves.
pub async fn serve_stdio(gateway: Gateway, user: LocalUser) -> anyhow::Result<()> {
    let server = Server { gateway, local: Some(Arc::new(user)) };
    match server.serve(rmcp::transport::stdio()).await {
        Ok(running) => running.waiting().await.map(drop).context("the MCP session failed"),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(error).context("the MCP client could not start a session"),
    }
}

#[derive(Clone)]
pub(crate) struct Server {
    gateway: Gateway,
    /// Set over stdio. Over HTTP each request carries its own caller and toolsets.
    local: Option<Arc<LocalUser>>,
}

impl Server {
    pub(crate) fn over_http(gateway: Gateway) -> Server {
        Server { gateway, local: None }
    }

    async fn caller(&self, context: &McpContext) -> Result<Caller, Status> {
        match &self.local {
            Some(user) => user.caller(&self.gateway.bus, &context.peer).await,
            None => from_http(context).ok_or_else(|| Status::unauthenticated("send a bearer token")),
        }
    }

    fn selection(&self, context: &McpContext) -> Result<Selection, ErrorData> {
        let selection = self.local.as_ref().map(|user| user.toolsets.clone()).or_else(|| from_http(context));
        selection.ok_or_else(|| ErrorData::internal_error("the request has no toolsets", None))
    }
}

/// What the HTTP layer attached to the request.
fn from_http<T: Clone + Send + Sync + 'static>(context: &McpContext) -> Option<T> {
    context.extensions.get::<http::request::Parts>()?.extensions.get().cloned()
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("sightline", env!("CARGO_PKG_VERSION")).with_title("Sightline"))
            .with_instructions(include_str!("instructions.md"))
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        if let Some(user) = self.local.clone() {
            // Start on the client's folder now. A failure is reported by the first tool call.
            let bus = self.gateway.bus.clone();
            self.gateway.bus.spawn(async move { _ = user.caller(&bus, &context.peer).await });
        }
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: McpContext,
    ) -> Result<ListToolsResult, ErrorData> {
        let selection = self.selection(&context)?;
        let tools = self.gateway.tools.iter().filter(|tool| selection.includes(tool));
        Ok(ListToolsResult::with_all_items(tools.map(tools::describe).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: McpContext,
    ) -> Result<CallToolResponse, ErrorData> {
        let selection = self.selection(&context)?;
        let tool = self.gateway.tool(&request.name).filter(|tool| selection.includes(tool));
        let tool =
            tool.ok_or_else(|| ErrorData::invalid_params(format!("there is no tool `{}`", request.name), None))?;
        let call = tools::call(self, tool, request.arguments.unwrap_or_default(), &context);
        let reply = context
            .ct
            .run_until_cancelled(call)
            .await
            .unwrap_or_else(|| Err(Status::cancelled("the call was cancelled")));
        Ok(tools::result(reply.unwrap_or_else(Into::into)).into())
    }
}
