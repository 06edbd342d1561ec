//! HTTP: who is calling, and the console's files. Handlers block, so each runs on a thread of its own.

mod routes;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::to_bytes;
use axum::extract::{ConnectInfo, Request};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, get, on};
use karez_engine::Stop;
use routes::Route;
pub use routes::{Access, Call, Nothing, Routes};
use serde_json::{Value, json};

use crate::App;
use crate::accounts::{SESSION_LIFE, csrf_token, hash};
use crate::problem::{Problem, Reply};
use crate::store::{Role, User};

const COOKIE: &str = "karez_session";
const MAX_BODY: usize = 16 << 20;
/// From someone who is not logged in.
const MAX_STRANGERS_BODY: usize = 16 << 10;
const BODY_PATIENCE: Duration = Duration::from_secs(60);
const HEADERS: [(&str, &str); 3] = [
    (
        "content-security-policy",
        "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'; form-action 'self'",
    ),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "no-referrer"),
];

#[derive(rust_embed::Embed)]
#[folder = "$OUT_DIR/console"]
struct Console;

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (StatusCode::from_u16(self.status()).expect("a known status"), axum::Json(self)).into_response()
    }
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// The user, and the session if it is by one.
fn admit(app: &App, route: &Route, headers: &HeaderMap) -> Reply<(Option<User>, Option<String>)> {
    let token = text(headers, "authorization").and_then(|value| value.strip_prefix("Bearer "));
    let cookies = text(headers, "cookie").into_iter().flat_map(|cookies| cookies.split(';'));
    let session = cookies
        .filter_map(|cookie| cookie.trim().strip_prefix(COOKIE)?.strip_prefix('='))
        .next()
        .filter(|_| token.is_none());
    let user = token.or(session).map(|secret| app.store.holder(&hash(secret), token.is_some())).transpose()?.flatten();
    let is_forged =
        |session| route.method != "GET" && text(headers, "x-csrf-token").map(hash) != Some(hash(&csrf_token(session)));
    match &user {
        _ if route.access == Access::Anyone => {}
        None => return Err(Problem::new("unauthorized", "log in, or send an API token")),
        Some(_) if session.is_some_and(is_forged) => {
            return Err(Problem::new("forbidden", "the CSRF token is wrong").hint("reload the page"));
        }
        Some(user) if route.access == Access::Admin && user.role != Role::Admin => {
            return Err(Problem::new("forbidden", "only an admin may do that"));
        }
        Some(_) => {}
    }
    let session = session.filter(|_| user.is_some()).map(Into::into);
    Ok((user, session))
}

async fn input(request: Request, limit: usize) -> Reply<Value> {
    if matches!(*request.method(), Method::GET | Method::HEAD | Method::DELETE) {
        let pairs = url::form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes());
        return Ok(pairs.collect());
    }
    // Another site's form cannot send this type.
    let is_json = text(request.headers(), "content-type").is_some_and(|kind| kind.starts_with("application/json"));
    let body =
        tokio::time::timeout(BODY_PATIENCE, to_bytes(request.into_body(), limit)).await.ok().and_then(Result::ok);
    match body.ok_or_else(|| {
        Problem::new("too_large", format!("the request is past the limit of {} KiB, or was cut short", limit >> 10))
    })? {
        body if body.is_empty() => Ok(json!({})),
        body if is_json => serde_json::from_slice(&body)
            .map_err(|error| Problem::invalid("", format!("the request is not JSON: {error}"))),
        _ => Err(Problem::invalid("", "the request's Content-Type must be application/json")),
    }
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Reply<T> + Send + 'static) -> Reply<T> {
    tokio::task::spawn_blocking(work)
        .await
        .unwrap_or_else(|_| Err(Problem::new("internal", "the request has hit a fault in Karez")))
}

async fn answer(app: Arc<App>, route: Arc<Route>, peer: SocketAddr, request: Request) -> Reply<Response> {
    let (headers, path) = (request.headers().clone(), request.uri().path().to_owned());
    let is_secure = text(&headers, "x-forwarded-proto") == Some("https");
    let (user, session) = blocking({
        let (app, route) = (app.clone(), route.clone());
        move || admit(&app, &route, &headers)
    })
    .await?;
    let ids =
        path.split('/').zip(route.path.split('/')).filter(|(_, part)| part.starts_with('{')).map(|(id, _)| id.parse());
    let ids = ids.collect::<Result<_, _>>().map_err(|_| Problem::not_found("id"))?;
    let input = input(request, if user.is_some() { MAX_BODY } else { MAX_STRANGERS_BODY }).await?;
    let (content, new_session) = blocking(move || {
        let call = Call { app: &app, peer: peer.ip(), ids, user, session, new_session: None.into() };
        Ok(((route.handler)(&call, input)?, call.new_session.take()))
    })
    .await?;
    let cookie = new_session.map(|secret| {
        let life = if secret.is_empty() { 0 } else { SESSION_LIFE.as_secs() };
        [(
            header::SET_COOKIE,
            format!(
                "{COOKIE}={secret}; Path=/; Max-Age={life}; HttpOnly; SameSite=Strict{}",
                if is_secure { "; Secure" } else { "" }
            ),
        )]
    });
    let download = content.file_name.map(|name| {
        let name = url::form_urlencoded::byte_serialize(name.as_bytes())
            .collect::<String>()
            .replace('+', "%20")
            .replace('*', "_");
        [(header::CONTENT_DISPOSITION, format!("attachment; filename*=UTF-8''{name}"))]
    });
    Ok((
        [(header::CONTENT_TYPE, content.media_type), (header::CACHE_CONTROL, "no-store")],
        cookie,
        download,
        content.bytes,
    )
        .into_response())
}

/// Any path that is no file is one of the console's pages.
async fn page(request: Request) -> Reply<Response> {
    let path = request.uri().path().trim_start_matches('/');
    let is_page = request.method() == Method::GET && !path.starts_with("api/") && !path.starts_with("assets/");
    let file = Console::iter().find(|name| name == path).and_then(|name| Console::get(&name));
    let file =
        file.or_else(|| Console::get("index.html").filter(|_| is_page)).ok_or_else(|| Problem::not_found("path"))?;
    let life = if path.starts_with("assets/") { "max-age=31536000, immutable" } else { "no-cache" };
    Ok(([(header::CONTENT_TYPE, file.metadata.mimetype()), (header::CACHE_CONTROL, life)], file.data.clone())
        .into_response())
}

pub fn serve(app: Arc<App>, listener: std::net::TcpListener, stop: &Stop) -> io::Result<()> {
    let mut routes = crate::api::routes();
    let document = ([(header::CONTENT_TYPE, "application/json")], routes.document());
    let mut router =
        Router::new().route("/healthz", get("ok\n")).route("/api/openapi.json", get(document)).fallback(page);
    for route in routes.all.into_iter().map(Arc::new) {
        let (app, path, method) = (app.clone(), route.path, route.method.parse::<Method>().expect("a method"));
        let handler = move |ConnectInfo(peer), request| answer(app, route, peer, request);
        router = router.route(path, on(MethodFilter::try_from(method).expect("a common method"), handler));
    }
    let router = router.layer(axum::middleware::map_response(async |mut response: Response| {
        HEADERS
            .into_iter()
            .for_each(|(name, value)| drop(response.headers_mut().insert(name, HeaderValue::from_static(value))));
        response
    }));
    listener.set_nonblocking(true)?;
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
    runtime.spawn(axum::serve(listener, router.into_make_service_with_connect_info::<SocketAddr>()).into_future());
    while !stop.is_requested() {
        std::thread::sleep(Duration::from_millis(50));
    }
    runtime.shutdown_background();
    Ok(())
}
