use std::time::Duration;

use respire::{ErrorKind, Script};
use respire_tests::Server;

use super::patient;

#[tokio::test]
async fn the_lease_after_pool_max_open_waits() {
    let server = Server::start();
    let redis = patient(server.url()).pool_max_open(2).connect().await.unwrap();
    let held = [redis.lease().await.unwrap(), redis.lease().await.unwrap()];
    let pop = || redis.blpop(["jobs"], Duration::from_millis(10));
    let error = pop().timeout(Duration::from_millis(100)).await.unwrap_err();
    assert_eq!((error.kind(), server.calls("blpop")), (ErrorKind::PoolExhausted, 0));
    drop(held);
    assert!(pop().await.unwrap().is_none());
}

#[tokio::test]
async fn a_generated_password_has_up_to_4096_bits() {
    let server = Server::start();
    let redis = patient(server.url()).connect().await.unwrap();
    assert_eq!(redis.acl_genpass().bits(4096).await.unwrap().len(), 1024);
    assert!(redis.acl_genpass().bits(4097).await.unwrap_err().message().contains("4096"));
}

#[tokio::test]
async fn a_tuple_has_up_to_eight_arguments() {
    let server = Server::start();
    let redis = patient(server.url()).connect().await.unwrap();
    let script = Script::<Vec<u8>>::new("return ARGV");
    let seven = redis.eval(&script, ["k"], (1, "2", 3.0, 4, 5, 6, 7));
    assert_eq!(seven.await.unwrap(), [1, 2, 3, 4, 5, 6, 7]);
    let eight = || redis.eval(&script, ["k"], (1, "2", 3.0, 4, 5, 6, 7, 8));
    assert_eq!(eight().await.unwrap(), [1, 2, 3, 4, 5, 6, 7, 8]);
    // The docs of `ScriptArgs` check that a ninth in the tuple does not compile.
    assert_eq!(eight().arg(9).await.unwrap(), [1, 2, 3, 4, 5, 6, 7, 8, 9]);
}
