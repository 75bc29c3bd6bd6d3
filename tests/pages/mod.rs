//! The web pages, over plain HTTP and in a browser.

mod browser;
mod content;
mod sessions;

use std::path::Path;

use reqwest::header::{COOKIE, HeaderMap, ORIGIN, SET_COOKIE};
use reqwest::{Method, RequestBuilder};

use crate::support::{Sandbox, Server};

/// They fall into two areas.
const NOTES: [(&str, &str); 6] = [
    ("Bakery/Bakery overview.md", "# Bakery\n\nOne deck oven bakes rye bread. See [[Cold oven]] and [[Thermostat]].\n"),
    ("Bakery/Cold oven.md", "Fact: the deck oven runs cold at the back, and rye bread comes out pale.\n"),
    ("Bakery/Thermostat.md", "Decision: replace the oven thermostat, because pale rye bread does not sell.\n"),
    ("Garden/Tomato beds.md", "The tomato beds get compost and water. We added a trellis.\n"),
    ("Garden/Watering.md", "Always water the [[Tomato beds]] before eight, then spread the compost.\n"),
    ("Garden/Compost.md", "Compost for the [[Tomato beds]] needs six months and some water.\n"),
];

/// The example shop, with those notes.
fn shop() -> Sandbox {
    let sandbox = Sandbox::new(&NOTES);
    sandbox.write(&[("receipt.dat", "\0\0\0")]);
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/shop/.");
    assert!(std::process::Command::new("cp").arg("-R").arg(example).arg(sandbox.project()).status().unwrap().success());
    sandbox
}

/// Someone with a cookie, who follows no redirect.
#[derive(Clone)]
struct Visitor {
    url: String,
    cookie: String,
}

struct Page {
    status: u16,
    headers: HeaderMap,
    html: String,
}

impl Visitor {
    fn new(server: &Server) -> Visitor {
        Visitor { url: server.url.clone(), cookie: String::new() }
    }

    async fn logged_in(server: &Server, token: &str) -> Visitor {
        let visitor = Visitor::new(server);
        visitor.with_cookie_of(&visitor.post("/ui/login", &[("token", token)]).await)
    }

    fn with_cookie_of(&self, page: &Page) -> Visitor {
        Visitor { cookie: page.header(SET_COOKIE.as_str()).split(';').next().unwrap().to_owned(), ..self.clone() }
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let client = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).build().unwrap();
        client.request(method, format!("{}{path}", self.url)).header(COOKIE, &self.cookie)
    }

    async fn get(&self, path: &str) -> Page {
        Page::of(self.request(Method::GET, path)).await
    }

    async fn post(&self, path: &str, form: &[(&str, &str)]) -> Page {
        Page::of(self.request(Method::POST, path).header(ORIGIN, &self.url).form(form)).await
    }
}

impl Page {
    async fn of(request: RequestBuilder) -> Page {
        let response = request.send().await.unwrap();
        Page {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            html: response.text().await.unwrap(),
        }
    }

    #[track_caller]
    fn header(&self, name: &str) -> &str {
        self.headers
            .get(name)
            .unwrap_or_else(|| panic!("no {name} on a {}: {}", self.status, self.html))
            .to_str()
            .unwrap()
    }

    #[track_caller]
    fn shows(&self, status: u16, text: &str) -> &Page {
        assert!(
            self.status == status && self.html.contains(text),
            "wanted {status} with {text}, got {}: {}",
            self.status,
            self.html
        );
        self
    }

    /// The value of the first input of that name.
    #[track_caller]
    fn input(&self, name: &str) -> &str {
        let after = self
            .html
            .split_once(&format!("name=\"{name}\" value=\""))
            .unwrap_or_else(|| panic!("no {name}: {}", self.html));
        after.1.split('"').next().unwrap()
    }
}
