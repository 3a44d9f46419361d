use std::time::Duration;

use respire::{Client, Script};
use respire_tests::Cluster;

use crate::runners::on_every_topology;

static ADD: Script<i64> = Script::new("return redis.call('INCR', KEYS[1])");

#[tokio::test(flavor = "multi_thread")]
async fn scripts_and_functions_follow_a_slot_and_a_failover() {
    let cluster = Cluster::builder().node_timeout(Duration::from_secs(15)).start();
    let redis =
        Client::builder(cluster.url()).timeout(Duration::from_secs(20)).connect().await.unwrap();
    let library = "#!lua name=counters
        redis.register_function('add', function(keys) return redis.call('INCR', keys[1]) end)";
    let has_functions = match redis.function_load(library).await {
        Ok(name) => name == "counters",
        Err(error) if error.kind() == respire::ErrorKind::Unsupported => false,
        Err(error) => panic!("{error}"),
    };
    let mut count = 0;
    let mut add = async || {
        count += 1;
        assert_eq!(redis.eval(&ADD, ["a"], ()).await.unwrap(), count);
        if has_functions {
            count += 1;
            assert_eq!(redis.fcall("add", ["a"], ()).decode::<i64>().await.unwrap(), count);
        }
    };
    add().await;
    let slot = cluster.slot("a");
    // The target has not seen the script, so ASK is followed by NOSCRIPT.
    let step = cluster.begin_move(slot, cluster.other_primary(slot));
    step.move_key("a");
    add().await;
    step.finish();
    add().await;
    cluster.fail_over(slot);
    add().await;
}

#[test]
fn a_script_that_wrote_is_not_repeated_for_a_refusal_in_the_servers_own_words() {
    on_every_topology(|redis| async move {
        let errors = [
            "LOADING Redis is loading the dataset in memory",
            "BUSY Redis is busy running a script.",
            "MASTERDOWN Link with MASTER is down",
            "TRYAGAIN Multiple keys request during rehashing of slot",
            "CLUSTERDOWN The cluster is down",
        ];
        let source = |error: &str| format!("redis.call('INCR', KEYS[1]) return {{err = {error}}}");
        let echo = Script::<()>::from(source("ARGV[1]"));
        for error in errors {
            let fixed = Script::<()>::from(source(&format!("'{error}'")));
            // The second call goes by the hash.
            for script in [&fixed, &fixed, &echo] {
                let argument = if std::ptr::eq(script, &echo) { error } else { "" };
                assert!(redis.eval(script, ["n"], [argument]).await.unwrap_err().may_have_run());
            }
        }
        assert_eq!(redis.get("n").decode::<usize>().await.unwrap(), 3 * errors.len());
    });
}

#[test]
fn in_a_transaction_a_script_is_not_repeated_whatever_it_returns() {
    static FORGER: Script<()> =
        Script::new("redis.call('INCR', KEYS[1]) return {err = 'LOADING Redis is ' .. 'loading'}");
    on_every_topology(|redis| async move {
        assert!(redis.multi(redis.eval(&FORGER, ["n"], ())).await.unwrap_err().may_have_run());
        assert_eq!(redis.get("n").decode::<u8>().await.unwrap(), 1);
    });
}
