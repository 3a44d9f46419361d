//! Structs as hashes and stream entries.

use std::collections::{BTreeMap, HashMap};

use respire::{ErrorKind, Fields};
use serde::{Deserialize, Serialize};

use super::{HOUR, assert_about_an_hour, everywhere, fails, some};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
enum Role {
    #[default]
    Guest,
    Admin {
        level: u8,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Id(u128);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct User {
    id: Id,
    #[serde(rename = "zip")]
    postcode: String,
    age: u8,
    height: f32,
    active: bool,
    role: Role,
    city: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    tags: Vec<String>,
    extra: Option<serde_json::Value>,
}

fn ada() -> User {
    User {
        id: Id(u128::MAX),
        postcode: "12345".into(),
        age: 36,
        height: 1.65,
        active: true,
        role: Role::Admin { level: 2 },
        city: Some(String::new()),
        tags: vec!["maths".into()],
        extra: Some(serde_json::json!({ "a": [1] })),
    }
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Flat<T> {
    name: String,
    #[serde(flatten)]
    rest: T,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Address {
    zip: String,
    floor: u8,
    lift: bool,
    role: Role,
    note: Option<i8>,
}

#[test]
fn round_trips() {
    everywhere(|redis| async move {
        assert_eq!(redis.hgetall("u").fields::<User>().await?, None);
        redis.hset_fields("u", &ada()).await?;
        assert_eq!(redis.hgetall("u").fields::<User>().await?, Some(ada()));
        assert_eq!(
            redis.hmget("u", ["zip", "height", "active", "tags"]).await?,
            ["12345", "1.65", "true", r#"["maths"]"#].map(some)
        );

        redis.xadd("x", Fields(&ada())).await?;
        let entries = redis.xrange("x", ..).fields_as::<Fields<User>>().await?;
        assert_eq!(entries[0].fields.0, ada());
        Ok(())
    });
}

#[test]
fn absent_fields_are_removed() {
    everywhere(|redis| async move {
        redis.hset_fields("u", &ada()).await?;
        redis.hset("u", [(b"\xff", b"\xff")]).await?;
        redis.expire("u", HOUR).await?;
        let guest = User::default();
        assert_eq!(
            redis
                .multi((redis.hset_fields("u", &guest), redis.hgetall("u").fields::<User>()))
                .await?,
            ((), Some(guest))
        );
        assert_eq!(
            redis.pipeline((redis.hlen("u"), redis.hget("u", "role"))).await?,
            (7, some("Guest"))
        );
        assert_about_an_hour(redis.ttl("u").await?);
        Ok(())
    });
}

#[test]
fn thousands_of_fields() {
    everywhere(|redis| async move {
        let map = |odd| {
            (0..20_000u32).map(|n| (n, (n % 2 == odd).then_some(n))).collect::<BTreeMap<_, _>>()
        };
        redis.hset_fields("h", &map(0)).await?;
        redis.expire("h", HOUR).await?;
        redis.hset_fields("h", &map(1)).await?;
        let odd: BTreeMap<u32, u32> = (1..20_000).step_by(2).map(|n| (n, n)).collect();
        assert_eq!(redis.hgetall("h").fields::<BTreeMap<u32, u32>>().await?, Some(odd));
        assert_about_an_hour(redis.ttl("h").await?);

        redis.hset("h", [("name", "7")]).await?;
        let flat: Flat<HashMap<String, u32>> = redis.hgetall("h").fields().await?.unwrap();
        assert_eq!((&*flat.name, flat.rest.len(), flat.rest["19999"]), ("7", 10_000, 19_999));
        Ok(())
    });
}

#[test]
fn errors_name_the_field() {
    everywhere(|redis| async move {
        for (field, bad) in
            [("age", "300"), ("active", "secret"), ("role", "secret"), ("tags", "\"secret\"")]
        {
            redis.hset_fields("u", &ada()).await?;
            redis.hset("u", [(field, bad)]).await?;
            let error = fails(
                redis.hgetall("u").fields::<User>().await,
                ErrorKind::Decode,
                &format!("field {field:?}"),
            );
            assert!(!error.to_string().contains("secret"), "{error}");
        }
        redis.hset("v", [("id", 1)]).await?;
        fails(redis.hgetall("v").fields::<User>().await, ErrorKind::Decode, "missing field `zip`");
        fails(redis.hset_fields("w", &[1]).await, ErrorKind::Usage, "only a struct or a map");
        let unwritable = HashMap::from([("grid", HashMap::from([((1, 2), 3)]))]);
        fails(redis.hset_fields("w", &unwritable).await, ErrorKind::Usage, "field \"grid\"");
        assert_eq!(redis.exists(["w"]).await?, 0);
        Ok(())
    });
}

#[test]
fn flattened_structs() {
    everywhere(|redis| async move {
        let rest =
            Address { zip: "1".into(), floor: 1, lift: true, role: ada().role, note: Some(-1) };
        let flat = Flat { name: "1".into(), rest };
        fails(redis.hset_fields("f", &flat).await, ErrorKind::Usage, "flatten");
        assert_eq!(redis.hset("f", Fields(&flat)).await?, 6);
        assert_eq!(redis.hgetall("f").fields::<Flat<Address>>().await?, Some(flat));
        for bad in ["300", "high"] {
            redis.hset("f", [("floor", bad)]).await?;
            fails(
                redis.hgetall("f").fields::<Flat<Address>>().await,
                ErrorKind::Decode,
                "field \"floor\"",
            );
        }
        Ok(())
    });
}
