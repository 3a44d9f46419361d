use std::net::SocketAddr;
use std::time::Instant;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::{ConnectInfo, Request};
use axum::response::Response;
use axum::routing::{any, get};
use futures_util::future::join_all;
use respire::{Client, ErrorKind};
use respire_recipes::{Quota, RateLimitLayer, RateLimitLayerBuilder, RateLimiter, Rule, WhenDown};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tower_service::Service;

use super::{MINUTE, expiring_keys};
use crate::failures::{LONG, SLACK, direct, fails, proxied};
use crate::runners::on_every_topology;

pub(super) fn rule(redis: &Client, name: &str, limit: u64) -> Rule {
    let limiter = RateLimiter::new(redis, name, Quota::sliding_window(limit, MINUTE));
    Rule::new(limiter.timeout(LONG), WhenDown::Refuse)
}

fn routes() -> Router {
    Router::new()
        .route("/login", any("in"))
        .route("/health", get("ok"))
        .route("/posts/new", get("form"))
        .route("/posts/{post_id}", get("post"))
        .nest("/api", Router::new().route("/{user}/files/{id}", get("file")))
}

pub(super) fn app(limits: RateLimitLayerBuilder) -> Router {
    routes().layer(limits.build().unwrap())
}

/// The peer is only a label on the request: nothing is sent anywhere.
pub(super) fn request(line: &str, peer: &str) -> Request {
    let (method, path) = line.split_once(' ').unwrap();
    let peer = ConnectInfo(SocketAddr::new(peer.parse().unwrap(), 4000));
    Request::builder().method(method).uri(path).extension(peer).body(Body::empty()).unwrap()
}

pub(super) async fn send(app: &Router, request: Request) -> Response {
    app.clone().call(request).await.unwrap()
}

async fn expect(app: &Router, steps: &[(&str, u16)]) {
    for (line, status) in steps {
        assert_eq!(send(app, request(line, "192.0.2.1")).await.status(), *status, "{line}");
    }
}

#[test]
fn five_of_twenty_pass_over_http() {
    on_every_topology(|redis| async move {
        let app = app(RateLimitLayer::builder().route("POST /login", rule(&redis, "login", 5)));
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let service = app.into_make_service_with_connect_info::<SocketAddr>();
        tokio::spawn(axum::serve(listener, service).into_future());
        let answers = join_all((0..20).map(async |_| {
            let mut stream = TcpStream::connect(address).await.unwrap();
            stream.write_all(b"POST /login HTTP/1.0\r\n\r\n").await.unwrap();
            let mut answer = String::new();
            stream.read_to_string(&mut answer).await.unwrap();
            answer
        }))
        .await;
        let with = |text| answers.iter().filter(|answer| answer.contains(text)).count();
        assert_eq!([with(" 200 OK"), with(" 429 Too"), with("retry-after: ")], [5, 15, 15]);
        assert_eq!([with("x-ratelimit-limit: 5\r"), with("x-ratelimit-reset: ")], [20, 20]);
        assert_eq!([with("x-ratelimit-remaining: 4\r"), with("remaining: 0\r")], [1, 16]);
        let key = "respire:limit:v1:login:{ip=127.0.0.1}:POST/login:sliding:60000";
        assert_eq!(expiring_keys(&redis).await, [key]);
    });
}

#[tokio::test]
async fn rules_go_by_template_and_method() {
    let (_server, redis) = direct(|builder| builder).await;
    let app = app(RateLimitLayer::builder()
        .route(" get  /posts/{id} ", rule(&redis, "read", 2))
        .route("POST /login", rule(&redis, "login", 4).cost(3))
        .route("/login", rule(&redis, "form", 1))
        .route("/api/{a}/files/{b}", rule(&redis, "files", 2))
        .exempt("/health")
        .default_rule(rule(&redis, "rest", 1)));
    expect(&app, &[("GET /posts/1", 200), ("HEAD /posts/2?a", 200), ("GET /posts/3", 429)]).await;
    expect(&app, &[("POST /login", 200), ("POST /login", 429)]).await;
    expect(&app, &[("GET /login", 200), ("PUT /login", 429)]).await;
    expect(&app, &[("GET /api/a/files/1", 200), ("GET /api/b/files/2", 200)]).await;
    expect(&app, &[("GET /api/c/files/3", 429), ("GET /health", 200), ("GET /health", 200)]).await;
    expect(&app, &[("GET /posts/new", 200), ("GET /posts/new", 429)]).await;
    expect(&app, &[("GET /nothing", 404), ("GET /else", 429)]).await;
}

#[tokio::test]
async fn rules_apply_outside_the_router_too() {
    let (_server, redis) = direct(|builder| builder).await;
    let limits = RateLimitLayer::builder().route("/api/{a}/files/{b}", rule(&redis, "files", 1));
    let app = Router::new().fallback_service(routes()).layer(limits.build().unwrap());
    expect(&app, &[("GET /api/a/files/1", 200), ("GET /api/b/files/2", 429)]).await;
    expect(&app, &[("GET /health", 200), ("GET /health", 200)]).await;
}

#[tokio::test]
async fn of_two_layers_the_tighter_is_reported() {
    let (_server, redis) = direct(|builder| builder).await;
    let outer = RateLimitLayer::builder().default_rule(rule(&redis, "all", 3).across_routes());
    let app = app(RateLimitLayer::builder().route("/login", rule(&redis, "login", 1)))
        .layer(outer.build().unwrap());
    let steps =
        [("/login", 200, "1"), ("/login", 429, "1"), ("/health", 200, "3"), ("/x", 429, "3")];
    for (path, status, limit) in steps {
        let response = send(&app, request(&format!("GET {path}"), "192.0.2.1")).await;
        assert_eq!(response.status(), status);
        assert_eq!(response.headers()["x-ratelimit-limit"], limit);
        if let Some(pause) = response.headers().get("retry-after") {
            assert!((30..=60).contains(&pause.to_str().unwrap().parse::<u8>().unwrap()));
        }
    }
}

#[tokio::test]
async fn the_down_answer_comes_quickly() {
    let (server, proxy, redis) = proxied(|builder| builder).await;
    let limiter = RateLimiter::new(&redis, "api", Quota::fixed_window(1, MINUTE));
    let app = app(RateLimitLayer::builder()
        .route("/login", Rule::new(limiter.clone(), WhenDown::Refuse))
        .default_rule(Rule::new(limiter, WhenDown::Allow)));
    let quickly = async || {
        let start = Instant::now();
        expect(&app, &[("GET /login", 503), ("GET /health", 200), ("GET /health", 200)]).await;
        assert!(start.elapsed() < 2 * SLACK);
    };
    proxy.pause();
    quickly().await;
    server.kill();
    proxy.refuse();
    proxy.cut_all();
    quickly().await;
}

#[tokio::test]
async fn a_missing_peer_address_is_an_error() {
    let (_server, redis) = direct(|builder| builder).await;
    let app = app(RateLimitLayer::builder().default_rule(rule(&redis, "api", 1)));
    let response = send(&app, Request::get("/health").body(Body::empty()).unwrap()).await;
    assert_eq!(response.status(), 500);
    let body = to_bytes(response.into_body(), 1000).await.unwrap();
    assert!(String::from_utf8_lossy(&body).contains("into_make_service_with_connect_info"));
    assert!(expiring_keys(&redis).await.is_empty());
}

#[tokio::test]
async fn mistakes_are_named_when_it_is_built() {
    let (_server, redis) = direct(|builder| builder).await;
    let (new, one) = (RateLimitLayer::builder, || rule(&redis, "api", 1));
    for (builder, cause) in [
        (new().route("login", one()), "starts with `/`"),
        (new().route("posts/new", one()), "starts with `/`"),
        (new().route("GET, POST /login", one()), "not one method"),
        (new().route("/posts/:id", one()), "`{id}`"),
        (new().route("/posts/{id", one()), "the route `/posts/{id`"),
        (new().route("/{a}", one()).exempt("/{b}"), "has a rule already"),
        (new().route("/", one().cost(2)), "above the limit"),
        (new().default_rule(rule(&redis, "api", 0)), "from 1 to"),
        (new().trust_proxies(["10.0.0.0/33"]), "`10.0.0.0/33`"),
        (new().forwarding_header("a b"), "not the name of a header"),
        (new().ipv6_prefix(129), "not 129"),
    ] {
        fails(builder.build(), ErrorKind::Config, cause);
    }
}
