use std::thread;

use serde_json::{Value, json};

use crate::instance::{credentials, draft};
use crate::site::{PASSWORD, Site};

#[test]
fn of_twenty_logins_at_a_limit_of_five_exactly_five_pass() {
    let site = Site::new();
    let instances = [site.start(), site.start()];
    let responses = thread::scope(|scope| {
        let logins: [_; 20] = std::array::from_fn(|n| {
            let instance = &instances[n % 2];
            scope.spawn(move || instance.send("POST /login", "", &credentials("ada")))
        });
        logins.map(|login| login.join().unwrap())
    });
    let with = |status: u16| responses.iter().filter(move |response| response.status() == status);
    assert_eq!((with(200).count(), with(429).count()), (5, 15));
    assert!(with(429).all(|response| response.headers().contains_key("Retry-After")));

    let total =
        |outcome| instances.iter().map(|one| one.decisions("accounts", outcome)).sum::<f64>();
    assert_eq!(["allowed", "refused", "failed"].map(total), [5.0, 15.0, 0.0]);
}

#[test]
fn a_logged_out_token_is_refused_on_both() {
    let site = Site::new();
    let (a, b) = (site.start(), site.start());
    let (token, other_device) = (a.log_in("ada"), a.log_in("ada"));
    let posting = |token| [&a, &b].map(|one| one.status("POST /posts", token, &draft("Hello")));
    assert_eq!(posting(&token), [201, 201]);

    assert_eq!(b.status("POST /logout", &token, &Value::Null), 204);
    assert_eq!(posting(&token), [401, 401]);
    assert_eq!(posting(&other_device), [201, 201]);
    assert_eq!(posting(""), [401, 401]);
}

#[test]
fn a_new_user_logs_in_and_no_secret_is_kept() {
    let site = Site::new();
    let blog = site.start();
    let name = "Robert'); DROP TABLE users;--";
    let sign_up = |body| blog.status("POST /users", "", &body);
    assert_eq!(sign_up(credentials(name)), 201);
    assert_eq!(sign_up(credentials(" ADA ")), 409);
    assert_eq!(sign_up(credentials("  ")), 422);
    assert_eq!(sign_up(json!({ "name": "eve", "password": "1234567" })), 422);

    let token = blog.log_in(&format!(" {} ", name.to_uppercase()));
    assert_eq!(blog.get(&blog.publish(&token, "Hello"))["author"], name.to_lowercase());
    assert_eq!(blog.status("POST /login", "", &json!({ "name": "ada", "password": "wrong" })), 401);
    assert_eq!(blog.status("POST /login", "", &credentials("nobody")), 401);

    let sql = "SELECT password_hash FROM users WHERE name LIKE 'robert%'";
    let hash: String = site.database().query_row(sql, (), |row| row.get(0)).unwrap();
    assert!(hash.starts_with("$argon2id$v=19$m=19456,t=2,p=1$"), "{hash}");
    let shown = blog.log() + &blog.metrics();
    for secret in [PASSWORD, &token, "robert", "ip="] {
        assert!(!shown.contains(secret), "{secret} is in {shown}");
    }
}
