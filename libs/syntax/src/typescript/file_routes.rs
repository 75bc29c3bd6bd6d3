//! Routes that are files: those of Next.js, SvelteKit and Nuxt.

use crate::facts::{Builder, EdgeKind, Facts, Route, SiteKind, below};
use crate::frameworks::rows::METHODS;
use crate::paths::{file_name, folder, stem};

/// Each export that handles a method, with that method.
type Handlers = Vec<(String, String)>;

/// The framework, the path, and the handlers there.
fn served(path: &str) -> Option<(&'static str, String, Handlers)> {
    let by_name = || METHODS.iter().map(|method| (method.to_uppercase(), method.to_uppercase())).collect();
    let bare = |rest: &str| {
        [
            folder(rest),
            "/",
            if stem(rest) == "index" { "" } else { file_name(rest).rsplit_once('.').map_or("", |(name, _)| name) },
        ]
        .concat()
    };
    match stem(path) {
        "route" => Some(("nextjs", folder(below(path, "app").next()?).to_owned(), by_name())),
        "+server" => Some(("sveltekit", folder(below(path, "routes").next()?).to_owned(), by_name())),
        "+page" => {
            let handlers = [("default", "GET"), ("load", "GET"), ("actions", "POST")];
            let handlers = handlers.map(|(export, method)| (export.to_owned(), method.to_owned()));
            Some(("sveltekit", folder(below(path, "routes").next()?).to_owned(), handlers.into()))
        }
        // Other tools keep their pages below these folders, and do not route by file.
        _ if path.ends_with(".vue") && !path.contains("src/") && !path.contains("resources/") => {
            Some(("nuxt", bare(below(path, "pages").next()?), vec![("default".to_owned(), "GET".to_owned())]))
        }
        _ if let Some(rest) = below(path, "pages").find(|rest| rest.starts_with("api/")) => {
            Some(("nextjs", bare(rest), vec![("default".to_owned(), "ANY".to_owned())]))
        }
        _ => {
            let route = bare(below(path, "server").find(|rest| rest.starts_with("api/"))?);
            let (route, method) =
                route.rsplit_once('.').filter(|(_, last)| METHODS.contains(last)).unwrap_or((&route, "ANY"));
            Some(("nuxt", route.to_owned(), vec![("default".to_owned(), method.to_uppercase())]))
        }
    }
}

pub fn add(path: &str, facts: Facts) -> Facts {
    let is_source = !path.contains(".test.") && !path.contains(".spec.") && !path.ends_with(".d.ts");
    let Some((framework, route, handlers)) = served(path).filter(|_| is_source) else { return facts };
    if framework == "nuxt" && !path.ends_with(".vue") && !facts.has_text("ventHandler") {
        return facts;
    }
    // A group or a slot organises files and is no part of the path.
    let segments = route.split('/').filter(|part| !part.is_empty() && !part.starts_with(['(', '@']));
    let route: String = segments.flat_map(|part| ["/", part]).collect();
    let mut builder = Builder::reopen(facts);
    let exports = builder.facts().exports;
    for (export, method) in handlers {
        let facts = builder.facts();
        if facts.bindings(exports, &export).is_empty() {
            continue;
        }
        let own =
            facts.def_ids().find(|def| facts.name(*def) == export && facts.def(*def).parent == Default::default());
        let lines = own.map_or((1, 1), |def| facts.def(def).lines);
        let (path, handler) =
            (builder.literal(if route.is_empty() { "/" } else { &route }), builder.name(exports, &export));
        let endpoint =
            builder.endpoint(&Route { framework, method: &method, path, handler: &export, ..Route::default() }, lines);
        builder.site(endpoint, SiteKind::From(EdgeKind::Handles), handler, lines.0);
    }
    builder.close()
}
