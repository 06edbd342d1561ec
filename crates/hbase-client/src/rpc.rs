//! One connection to one service of one server. Many calls can be under way on it at once.

use std::collections::HashMap;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpStream, ToSocketAddrs};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use bytes::Bytes;
use prost::Message;

use crate::{Config, Error, Result, proto};

const PREAMBLE: &[u8] = b"HBas\x00\x50";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_REPLY: usize = 1 << 30;
/// Calls to the catalog have their own handlers, so they are answered when the others are swamped.
pub const CATALOG_PRIORITY: u32 = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Service {
    Client,
    Admin,
    Master,
}

pub struct Connection {
    address: String,
    timeout: Duration,
    /// With the next call's number.
    output: Mutex<(BufWriter<TcpStream>, u32)>,
    socket: TcpStream,
    calls: Arc<Mutex<Calls>>,
}

#[derive(Default)]
struct Calls {
    waiting: HashMap<u32, SyncSender<Result<Bytes>>>,
    broken: Option<Error>,
}

/// A call that has been sent.
pub struct Pending {
    reply: Receiver<Result<Bytes>>,
    deadline: Instant,
    connection: Arc<Connection>,
}

fn network(address: &str, error: impl std::fmt::Display) -> Error {
    Error::Unavailable(format!("{address}: {error}"))
}

fn connect(addresses: &[SocketAddr], timeout: Duration) -> io::Result<TcpStream> {
    let mut failure = io::Error::other("the name has no address");
    for address in addresses {
        match TcpStream::connect_timeout(address, timeout) {
            Ok(socket) => return Ok(socket),
            Err(error) => failure = error,
        }
    }
    Err(failure)
}

impl Connection {
    pub fn open(host: &str, port: u16, service: Service, config: &Config) -> Result<Arc<Self>> {
        let address = format!("{host}:{port}");
        let header = proto::ConnectionHeader {
            user: proto::UserInformation { name: config.user.clone() },
            service: format!("{service:?}Service"),
            codec: "org.apache.hadoop.hbase.codec.KeyValueCodec".into(),
            // Servers treat a client that names no version as one from before 1.0.
            version: proto::VersionInfo { version: "2.0.0".into(), major: 2, ..Default::default() },
        };
        let addresses: Vec<_> = (host, port).to_socket_addrs().map_err(|_| Error::UnknownHost(host.into()))?.collect();
        let open = || {
            let mut socket = connect(&addresses, CONNECT_TIMEOUT.min(config.rpc_timeout))?;
            socket.set_nodelay(true)?;
            socket.set_write_timeout(Some(config.rpc_timeout))?;
            socket.write_all(
                &[PREAMBLE, &(header.encoded_len() as u32).to_be_bytes(), &header.encode_to_vec()].concat(),
            )?;
            io::Result::Ok((socket.try_clone()?, socket.try_clone()?, socket))
        };
        let (input, output, socket) = open().map_err(|error| network(&address, error))?;
        let calls = Arc::new(Mutex::new(Calls::default()));
        let (shared, name) = (calls.clone(), address.clone());
        std::thread::spawn(move || {
            let Err(error) = receive(BufReader::new(input), &shared, &name);
            shared.lock().expect("no holder panics").fail(&error);
        });
        Ok(Arc::new(Self {
            address,
            timeout: config.rpc_timeout,
            output: Mutex::new((BufWriter::new(output), 0)),
            socket,
            calls,
        }))
    }

    pub fn is_broken(&self) -> bool {
        self.calls.lock().expect("no holder panics").broken.is_some()
    }

    fn break_off(&self, error: Error) -> Error {
        self.calls.lock().expect("no holder panics").fail(&error);
        // It may be shut already.
        self.socket.shutdown(Shutdown::Both).ok();
        error
    }

    pub fn send(
        self: &Arc<Self>,
        method: &str,
        request: &impl Message,
        cells: &[&[u8]],
        priority: Option<u32>,
    ) -> Result<Pending> {
        let (body, cell_bytes) =
            (request.encode_length_delimited_to_vec(), cells.iter().map(|part| part.len()).sum::<usize>());
        let (sender, reply) = sync_channel(1);
        let (output, call_id) = &mut *self.output.lock().expect("no holder panics");
        *call_id = (*call_id + 1) & i32::MAX as u32;
        let header = proto::RequestHeader {
            call_id: *call_id,
            method: method.into(),
            has_parameter: true,
            cells: (cell_bytes > 0).then_some(proto::CellBlockMeta { length: cell_bytes as u32 }),
            priority,
            timeout_ms: self.timeout.as_millis().min(i32::MAX as u128) as u32,
        };
        match &mut *self.calls.lock().expect("no holder panics") {
            Calls { broken: Some(error), .. } => return Err(error.clone()),
            Calls { waiting, .. } => waiting.insert(*call_id, sender),
        };
        let header = header.encode_length_delimited_to_vec();
        let length = ((header.len() + body.len() + cell_bytes) as u32).to_be_bytes();
        let sent = [&length[..], &header, &body].iter().chain(cells).try_for_each(|part| output.write_all(part));
        sent.and_then(|()| output.flush()).map_err(|error| self.break_off(network(&self.address, error)))?;
        Ok(Pending { reply, deadline: Instant::now() + self.timeout, connection: self.clone() })
    }
}

impl Drop for Connection {
    /// Ends the receiving thread.
    fn drop(&mut self) {
        self.socket.shutdown(Shutdown::Both).ok();
    }
}

impl Calls {
    fn fail(&mut self, error: &Error) {
        self.broken.get_or_insert_with(|| error.clone());
        // A caller that has given up is not there to be told.
        self.waiting.drain().for_each(|(_, caller)| drop(caller.send(Err(error.clone()))));
    }
}

fn receive(mut input: impl Read, calls: &Mutex<Calls>, address: &str) -> Result<std::convert::Infallible> {
    loop {
        let mut length = [0; 4];
        input.read_exact(&mut length).map_err(|_| network(address, "the connection was closed"))?;
        let length = u32::from_be_bytes(length) as usize;
        if length > MAX_REPLY {
            return Err(Error::Protocol(format!("{address} does not speak HBase's protocol, or sent more than 1 GiB")));
        }
        let mut frame = vec![0; length];
        input.read_exact(&mut frame).map_err(|error| network(address, error))?;
        let mut frame = Bytes::from(frame);
        let header = proto::ResponseHeader::decode_length_delimited(&mut frame)?;
        let exception = header.exception.map(|exception| {
            Error::remote(&exception.class, &String::from_utf8_lossy(&exception.trace), exception.do_not_retry)
        });
        match (calls.lock().expect("no holder panics").waiting.remove(&header.call_id), exception) {
            (Some(caller), exception) => drop(caller.send(exception.map_or(Ok(frame), Err))),
            // The server refuses the connection itself, such as its way of logging in.
            (None, Some(refusal)) => return Err(refusal),
            (None, None) => {}
        }
    }
}

impl Pending {
    /// The reply, and the cells that came with it.
    pub fn wait<T: Message + Default>(self) -> Result<(T, Bytes)> {
        let connection = &self.connection;
        let silence = |_| {
            connection.break_off(network(&connection.address, format!("no answer within {:?}", connection.timeout)))
        };
        let mut frame =
            self.reply.recv_timeout(self.deadline.saturating_duration_since(Instant::now())).map_err(silence)??;
        Ok((T::decode_length_delimited(&mut frame)?, frame))
    }
}
