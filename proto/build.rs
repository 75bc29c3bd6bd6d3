//! Compiles every file in `sightline/` without protoc, and derives the table of scopes from the RPCs' options.

use std::error::Error;
use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs};

use heck::ToSnakeCase;
use protox::prost_reflect::{DescriptorPool, MessageDescriptor, ServiceDescriptor};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const ABSENT_WHEN_UNSET: &str = "#[serde(skip_serializing_if = \"Option::is_none\")]";

/// The messages that REST routes take or give, and whose schemas go into the OpenAPI document.
const REST_BODIES: &str = "catalog.Workspace catalog.WorkspaceName catalog.Token catalog.CreateTokenRequest \
    catalog.NewToken catalog.Source catalog.AddSourceRequest catalog.SyncReport catalog.SkippedFile catalog.File \
    catalog.Manifest catalog.Hashes catalog.AuditEntry lineai.Host overlay.Call overlay.Trace \
    overlay.Coverage overlay.TestRun overlay.Function";

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=sightline");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let mut files: Vec<PathBuf> = fs::read_dir("sightline")?.flatten().map(|entry| entry.path()).collect();
    files.sort();

    let mut compiler = protox::Compiler::new(["."])?;
    compiler.include_imports(true).include_source_info(true).open_files(files).map_err(|error| format!("{error:?}"))?;
    fs::write(out.join("descriptors.bin"), compiler.encode_file_descriptor_set())?;

    let with_schema = |builder: tonic_prost_build::Builder, message: &str| {
        builder.type_attribute(format!(".sightline.{message}"), "#[derive(schemars::JsonSchema)]")
    };
    (REST_BODIES.split_whitespace().fold(tonic_prost_build::configure(), with_schema))
        .build_transport(false)
        .emit_rerun_if_changed(false)
        .btree_map(".")
        .type_attribute(".sightline", "#[derive(serde::Serialize, serde::Deserialize)]")
        .message_attribute(".sightline", "#[serde(default)]")
        .enum_attribute(".sightline", "#[serde(rename_all = \"snake_case\")]")
        .field_attribute(".sightline.graph.Neighbor.code", ABSENT_WHEN_UNSET)
        .field_attribute(".sightline.graph.DynamicGap.key", ABSENT_WHEN_UNSET)
        .field_attribute(".sightline.graph.DynamicGap.attr", ABSENT_WHEN_UNSET)
        .field_attribute(".sightline.graph.DynamicGap.method", ABSENT_WHEN_UNSET)
        .field_attribute(".sightline.graph.DynamicGap.reason", ABSENT_WHEN_UNSET)
        .compile_fds(compiler.file_descriptor_set())?;

    let pool = compiler.descriptor_pool();
    fs::write(out.join("packages.rs"), modules(&pool)? + &scope_table(&pool)?)?;
    Ok(())
}

/// One module per package, with the client and the server of its service.
fn modules(pool: &DescriptorPool) -> Result<String> {
    let mut packages: Vec<String> = pool.files().map(|file| file.package_name().to_owned()).collect();
    packages.sort();
    packages.dedup();
    let mut code = String::new();
    for package in &packages {
        let Some(module) = package.strip_prefix("sightline.") else { continue };
        writeln!(code, "pub mod {module} {{ include!(concat!(env!(\"OUT_DIR\"), \"/{package}.rs\"));")?;
        for service in pool.services().filter(|service| service.package_name() == package) {
            code += &client_and_server(&service)?;
        }
        code += "}\n";
    }
    Ok(code)
}

fn client_and_server(service: &ServiceDescriptor) -> Result<String> {
    let (name, full_name) = (service.name(), service.full_name());
    let rust_path =
        |message: MessageDescriptor| message.full_name().replacen("sightline", "crate", 1).replace('.', "::");
    let mut code = format!("pub use {}_server::{name};\n", name.to_snake_case());
    writeln!(code, "crate::wire::service! {{ {name} = \"{full_name}\" {{")?;
    for method in service.methods() {
        if method.is_client_streaming() || method.is_server_streaming() {
            return Err(format!("{} streams, and only unary RPCs are carried", method.full_name()).into());
        }
        let (request, reply) = (rust_path(method.input()), rust_path(method.output()));
        let rpc = method.name();
        writeln!(code, "{}({request}) -> {reply} = \"/{full_name}/{rpc}\";", rpc.to_snake_case())?;
    }
    Ok(code + "} }\n")
}

fn scope_table(pool: &DescriptorPool) -> Result<String> {
    let option = pool.get_extension_by_name("sightline.common.scope").ok_or("the scope option is not defined")?;
    let mut code =
        String::from("/// Every RPC's path, with the scope it demands.\npub const RPCS: &[(&str, i32)] = &[\n");
    for service in pool.services() {
        for method in service.methods() {
            let scope = method.options().get_extension(&option).as_enum_number().filter(|number| *number != 0);
            let scope = scope.ok_or_else(|| format!("{} declares no scope", method.full_name()))?;
            writeln!(code, "(\"/{}/{}\", {scope}),", service.full_name(), method.name())?;
        }
    }
    Ok(code + "];\n")
}
