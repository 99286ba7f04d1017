//! The web server and its routes.

use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, Path, Query, Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::json;

use super::access::{Access, RESPONSE_HEADERS};
use super::commands::{CommandRequest, CommandRunner};
use super::pages::{diff, file, inbox, item, run, vault};
use super::site::Site;
use crate::run::Project;
use crate::util::error::{Error, ErrorKind, IoContext, Result};
use crate::util::limits;
use crate::view::html::COLOR_STYLE;

/// A note becomes an argument of a command, and this is less than the longest that one may be.
const MAX_BODY_BYTES: usize = 100 * 1024;
const SCRIPTS: [&str; 4] = [
    include_str!("assets/live.js"),
    include_str!("assets/commands.js"),
    include_str!("assets/review.js"),
    include_str!("assets/keys.js"),
];
const REFUSAL: &str = "Open the address that `loopcraft ui` printed. It changes at each start.\n";

/// A server that has its port, and does not answer yet.
pub struct UiServer {
    listener: TcpListener,
    access: Arc<Access>,
    site: Arc<Site>,
}

type SiteState = State<Arc<Site>>;

impl UiServer {
    /// With the port 0, the system chooses one.
    pub fn bind(project: Project, port: u16) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(|error| {
            Error::new(
                ErrorKind::Io,
                format!("cannot listen on 127.0.0.1:{port}: {error}"),
            )
            .hint("Choose another --port, or leave it out.")
        })?;
        let access = Access::new(listener.local_addr().cannot("read", "the port")?.port())?;
        let site = Site::new(project, access.base_path());
        // This reads every run once, so that no page has to. A page reports any error itself.
        let _ = inbox::render(&site, &inbox::InboxQuery::default());
        Ok(Self {
            listener,
            access: Arc::new(access),
            site: Arc::new(site),
        })
    }

    pub fn url(&self) -> String {
        self.access.url()
    }

    /// Answers requests until the process is ended.
    pub fn serve(self) -> Result<()> {
        let routes = routes(&self.site.base_path)
            .with_state(self.site)
            .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
            .layer(middleware::from_fn_with_state(self.access, guard));
        let serving = async {
            self.listener.set_nonblocking(true)?;
            axum::serve(tokio::net::TcpListener::from_std(self.listener)?, routes).await
        };
        tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .thread_stack_size(limits::STACK_BYTES)
            .build()
            .and_then(|runtime| runtime.block_on(serving))
            .cannot("run", "the server")
    }
}

fn routes(base: &str) -> Router<Arc<Site>> {
    let asset = |media_type: &'static str, text: String| {
        get(async move || ([(header::CONTENT_TYPE, media_type)], text.clone()))
    };
    let runner = Arc::new(CommandRunner::default());
    let command = async move |State(site): SiteState, Json(request): Json<CommandRequest>| {
        let runner = Arc::clone(&runner);
        let result = tokio::task::spawn_blocking(move || runner.perform(&site, &request)).await;
        result
            .map(Json)
            .map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
    };
    let inbox = get(|site, Query(query)| page(site, move |site| inbox::render(site, &query)));
    let routes = [
        ("", inbox.clone()),
        ("/", inbox),
        (
            "/runs/{run}",
            get(|site, Path(id): Path<String>| page(site, move |site| run::render(site, &id))),
        ),
        (
            "/runs/{run}/items/{item}",
            get(
                |site, Path((id, number)): Path<(String, String)>, Query(query)| {
                    page(site, move |site| item::render(site, &id, &number, &query))
                },
            ),
        ),
        (
            "/runs/{run}/diff",
            get(|site, Path(id): Path<String>, Query(query)| {
                page(site, move |site| diff::render(site, &id, &query))
            }),
        ),
        (
            "/files/{run}/{*path}",
            get(|site, Path((id, path)): Path<(String, String)>| {
                page(site, move |site| file::render(site, &id, &path))
            }),
        ),
        (
            "/vault",
            get(|site, Query(query)| page(site, move |site| vault::render_list(site, &query))),
        ),
        (
            "/vault/{slug}",
            get(|site, Path(slug): Path<String>| {
                page(site, move |site| vault::render_note(site, &slug))
            }),
        ),
        ("/command", post(command)),
        (
            "/app.css",
            asset(
                "text/css; charset=utf-8",
                [COLOR_STYLE, include_str!("assets/app.css")].concat(),
            ),
        ),
        (
            "/app.js",
            asset("text/javascript; charset=utf-8", SCRIPTS.concat()),
        ),
        (
            "/icon.svg",
            asset("image/svg+xml", include_str!("assets/icon.svg").into()),
        ),
    ];
    let unknown = |site| {
        page(site, |_| {
            Err(Error::new(ErrorKind::NotFound, "there is no such page"))
        })
    };
    let add = |router: Router<_>, (path, route)| router.route(&format!("{base}{path}"), route);
    routes
        .into_iter()
        .fold(Router::new(), add)
        .fallback(unknown)
}

async fn guard(State(access): State<Arc<Access>>, request: Request, next: Next) -> Response {
    let mut response = if access.allows(request.method(), request.uri().path(), request.headers()) {
        next.run(request).await
    } else {
        (StatusCode::FORBIDDEN, REFUSAL).into_response()
    };
    for (name, value) in RESPONSE_HEADERS {
        response
            .headers_mut()
            .insert(name, HeaderValue::from_static(value));
    }
    response
}

/// Renders a page on a thread of its own, since that reads files and starts git.
async fn page(
    State(site): SiteState,
    render: impl FnOnce(&Site) -> Result<String> + Send + 'static,
) -> Response {
    let respond = move || match render(&site) {
        Ok(html) => Html(html).into_response(),
        Err(error) => {
            let status = match error.kind {
                ErrorKind::NotFound | ErrorKind::Usage => StatusCode::NOT_FOUND,
                _ => StatusCode::INTERNAL_SERVER_ERROR,
            };
            let values = json!({"message": error.message, "hint": error.hint});
            (
                status,
                Html(site.render("error.html", &values).unwrap_or_default()),
            )
                .into_response()
        }
    };
    let response = tokio::task::spawn_blocking(respond).await;
    response.unwrap_or_else(|_| StatusCode::INTERNAL_SERVER_ERROR.into_response())
}
