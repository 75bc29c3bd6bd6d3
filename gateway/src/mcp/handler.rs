//! MCP's methods.
#![expect(deprecated, reason = "clients that use the handshake still log and subscribe this way")]

use std::collections::BTreeSet;

use futures::{FutureExt, StreamExt};
use rmcp::model::*;
use rmcp::service::{NotificationContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::json;
use sightline_proto::{Code, Status};
use tokio::sync::watch;

use super::clients::Change;
use super::subscriptions::MAX_SUBSCRIPTIONS;
use super::{Admission, McpContext, SET_LOG_LEVEL, Server, from_http, prompts, tools};
use crate::tool::Reply;

type Result<T> = std::result::Result<T, ErrorData>;
type Page = Option<PaginatedRequestParams>;

fn refusal(status: Status) -> ErrorData {
    let message = status.message().to_owned();
    match status.code() {
        Code::NotFound => ErrorData::resource_not_found(message, None),
        Code::InvalidArgument | Code::OutOfRange => ErrorData::invalid_params(message, None),
        _ => ErrorData::internal_error(message, None),
    }
}

impl Server {
    fn session(&self, context: &McpContext) -> Result<String> {
        let advice = "send the `Mcp-Session-Id` that `initialize` returned";
        self.client_key(context).ok_or_else(|| ErrorData::invalid_request(advice, None))
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder().enable_logging().enable_prompts().enable_tools();
        ServerConfig::new(capabilities.enable_resources().enable_resources_subscribe().build())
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

    async fn list_tools(&self, _: Page, context: McpContext) -> Result<ListToolsResult> {
        let selection = self.selection(&context)?;
        let tools = self.gateway.tools.iter().filter(|tool| selection.includes(tool));
        Ok(ListToolsResult::with_all_items(tools.map(tools::describe).collect()))
    }

    async fn call_tool(&self, request: CallToolRequestParams, context: McpContext) -> Result<CallToolResponse> {
        let selection = self.selection(&context)?;
        let tool = self.gateway.tool(&request.name).filter(|tool| selection.includes(tool));
        let tool =
            tool.ok_or_else(|| ErrorData::invalid_params(format!("there is no tool `{}`", request.name), None))?;
        let arguments = request.arguments.unwrap_or_default();
        let level = arguments.get("level").filter(|_| tool.name == SET_LOG_LEVEL).cloned();
        let reply = self.unless_cancelled(&context, tools::call(self, tool, arguments, &context)).await;
        let mut reply = reply.unwrap_or_else(|refusal| Reply::from(refusal).for_client(self.results(&context)));
        if let Some(level) = level.as_ref().and_then(|level| level.as_str()).filter(|_| !reply.is_error) {
            match self.client_key(&context) {
                Some(key) => self.clients.change(&key, Change::LogLevel(level.to_owned())).await,
                None => {
                    reply.texts.push("This client has no session: set the level in each request's `_meta`.".to_owned())
                }
            }
        }
        Ok(tools::result(reply).into())
    }

    async fn set_level(&self, request: SetLevelRequestParams, context: McpContext) -> Result<()> {
        let level = json!(request.level).as_str().unwrap_or_default().to_owned();
        self.clients.change(&self.session(&context)?, Change::LogLevel(level)).await;
        Ok(())
    }

    async fn list_prompts(&self, _: Page, context: McpContext) -> Result<ListPromptsResult> {
        let is_offered = self.selection(&context)?.has("lsp");
        Ok(ListPromptsResult::with_all_items(if is_offered { prompts::list(&self.extensions) } else { Vec::new() }))
    }

    async fn get_prompt(&self, request: GetPromptRequestParams, context: McpContext) -> Result<GetPromptResponse> {
        if !self.selection(&context)?.has("lsp") {
            return Err(prompts::unknown(&request.name));
        }
        Ok(prompts::get(&self.extensions, &request)?.into())
    }

    async fn list_resources(&self, _: Page, context: McpContext) -> Result<ListResourcesResult> {
        let caller = self.caller(&context).await.map_err(refusal)?;
        Ok(ListResourcesResult::with_all_items(self.resources.list(&caller, &self.selection(&context)?).await))
    }

    async fn list_resource_templates(&self, _: Page, context: McpContext) -> Result<ListResourceTemplatesResult> {
        Ok(ListResourceTemplatesResult::with_all_items(self.resources.templates(&self.selection(&context)?)))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: McpContext,
    ) -> Result<ReadResourceResponse> {
        let selection = self.selection(&context)?;
        let read = async { self.resources.read(self.caller(&context).await?, &selection, &request.uri).await };
        let naming_it = |status| ErrorData { data: Some(serde_json::json!({ "uri": request.uri })), ..refusal(status) };
        Ok(ReadResourceResult::new(self.unless_cancelled(&context, read).await.map_err(naming_it)?).into())
    }

    async fn subscribe(&self, request: SubscribeRequestParams, context: McpContext) -> Result<()> {
        let (key, caller) = (self.session(&context)?, self.caller(&context).await.map_err(refusal)?);
        if self.clients.get(&key).uris.borrow().len() >= MAX_SUBSCRIPTIONS {
            return Err(ErrorData::invalid_request(
                format!("a client may have {MAX_SUBSCRIPTIONS} subscriptions"),
                None,
            ));
        }
        self.check_subscription(&caller, &self.selection(&context)?, &request.uri).await.map_err(refusal)?;
        self.clients.change(&key, Change::Subscribed(request.uri)).await;
        Ok(())
    }

    async fn unsubscribe(&self, request: UnsubscribeRequestParams, context: McpContext) -> Result<()> {
        self.clients.change(&self.session(&context)?, Change::Unsubscribed(request.uri)).await;
        Ok(())
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        let mut accepted = SubscriptionFilter::new();
        accepted.resource_subscriptions = requested
            .resource_subscriptions
            .as_ref()
            .map(|uris| uris.iter().take(MAX_SUBSCRIPTIONS).cloned().collect());
        Some(accepted)
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Result<()> {
        let context = subscription.request_context();
        let selection = self.selection(context)?;
        let uris: BTreeSet<String> = subscription.accepted().resource_subscriptions.iter().flatten().cloned().collect();
        let relay = async {
            let caller = self.caller(context).await?;
            for uri in &uris {
                self.check_subscription(&caller, &selection, uri).await?;
            }
            let uris = watch::Sender::new(uris);
            let mut updates = self.updates(&caller, &selection, uris.subscribe()).await?;
            while let Some(uri) = updates.next().await
                && subscription.sink().notify_resource_updated(uri).await.is_ok()
            {}
            Ok(())
        };
        let lapsed = match from_http::<Admission>(context) {
            Some(admission) => admission.lapsed(self.gateway.clone()).boxed(),
            None => std::future::pending().boxed(),
        };
        tokio::select! {
            outcome = relay => outcome.map_err(refusal),
            () = subscription.cancelled() => Ok(()),
            () = lapsed => Ok(()),
        }
    }
}
