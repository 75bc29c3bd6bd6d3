use rmcp::model::{CallToolRequestParams, CallToolResult, ClientConfig, Implementation, ProtocolVersion};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use rmcp::{RoleClient, ServiceExt};
use serde_json::Value;

/// The official Rust MCP client.
pub struct Client(pub RunningService<RoleClient, ClientConfig>);

impl Client {
    pub async fn stdio(command: std::process::Command) -> Client {
        Client::stdio_named("test", command).await
    }

    pub async fn stdio_named(name: &str, command: std::process::Command) -> Client {
        Client(
            named(name).serve(TokioChildProcess::new(tokio::process::Command::from(command)).unwrap()).await.unwrap(),
        )
    }

    pub async fn stdio_without_handshake(command: std::process::Command) -> Client {
        let transport = TokioChildProcess::new(tokio::process::Command::from(command)).unwrap();
        Client(named("test").serve_with_lifecycle(transport, discovery()).await.unwrap())
    }

    pub async fn http(url: &str, token: &str) -> Client {
        Client(named("test").serve(over_http(url, token)).await.unwrap())
    }

    pub async fn without_handshake(url: &str, token: &str) -> Client {
        Client(named("test").serve_with_lifecycle(over_http(url, token), discovery()).await.unwrap())
    }

    pub async fn result(&self, tool: &str, arguments: Value) -> CallToolResult {
        let request =
            CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments.as_object().unwrap().clone());
        self.0.call_tool(request).await.unwrap()
    }

    /// The structured result of a call that must succeed.
    pub async fn call(&self, tool: &str, arguments: Value) -> Value {
        let result = self.result(tool, arguments).await;
        assert_ne!(result.is_error, Some(true), "{tool} failed: {}", text_of(&result));
        result.structured_content.unwrap()
    }

    /// The ids that `find_node` gives.
    pub async fn find(&self, query: &str) -> Vec<String> {
        super::strings(&self.call("find_node", serde_json::json!({ "query": query })).await["result"], "id")
    }

    /// The text of a call that must fail.
    pub async fn error(&self, tool: &str, arguments: Value) -> String {
        let result = self.result(tool, arguments).await;
        assert_eq!(result.is_error, Some(true), "{tool} succeeded: {}", text_of(&result));
        text_of(&result)
    }

    /// The text of a call that must succeed.
    pub async fn text(&self, tool: &str, arguments: Value) -> String {
        let result = self.result(tool, arguments).await;
        assert_ne!(result.is_error, Some(true), "{tool} failed: {}", text_of(&result));
        text_of(&result)
    }
}

fn named(name: &str) -> ClientConfig {
    ClientConfig::new(Default::default(), Implementation::new(name, "1"))
}

fn over_http(url: &str, token: &str) -> StreamableHttpClientTransport<reqwest::Client> {
    let config = StreamableHttpClientTransportConfig::with_uri(url).auth_header(token);
    StreamableHttpClientTransport::with_client(reqwest::Client::new(), config)
}

fn discovery() -> ClientLifecycleMode {
    ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] }
}

fn text_of(result: &CallToolResult) -> String {
    let texts: Vec<&str> = result.content.iter().filter_map(|block| Some(block.as_text()?.text.as_str())).collect();
    texts.join("\n")
}
