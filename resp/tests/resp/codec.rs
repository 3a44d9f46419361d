use std::io::ErrorKind;

use bytes::BytesMut;
use respire_resp::{ClientCodec, Command, Protocol, ServerCodec, Value};
use tokio_util::codec::{Decoder, Encoder};

#[test]
fn a_client_and_a_server_understand_each_other() {
    let (mut client, mut server) = (ClientCodec::default(), ServerCodec::default());
    let mut wire = BytesMut::new();
    let mut command = Command::new("HELLO");
    command.arg(3);
    client.encode(&command, &mut wire).unwrap();
    assert_eq!(server.decode(&mut wire).unwrap(), Some(command));

    server.encode(Value::Boolean(true), &mut wire).unwrap();
    server.set_protocol(Protocol::Resp3);
    server.encode(Value::Boolean(true), &mut wire).unwrap();
    assert_eq!(client.decode(&mut wire).unwrap(), Some(Value::Integer(1)));
    assert_eq!(client.decode(&mut wire).unwrap(), Some(Value::Boolean(true)));
    assert_eq!(client.decode_eof(&mut wire).unwrap(), None);
}

#[test]
fn bad_and_cut_input_are_errors() {
    let error = ClientCodec::default().decode(&mut "HTTP/1.1".into()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidData);
    assert!(ClientCodec::default().decode_eof(&mut "$5\r\nhe".into()).is_err());
}

#[test]
fn an_empty_or_failed_command_is_not_written() {
    let mut failed = Command::new("SET");
    failed.fail("bad JSON");
    for command in [Command::empty(), failed] {
        let mut wire = BytesMut::new();
        let error = ClientCodec::default().encode(command, &mut wire).unwrap_err();
        assert_eq!((error.kind(), wire.len()), (ErrorKind::InvalidInput, 0));
    }
}
