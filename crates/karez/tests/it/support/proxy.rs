//! Stands between Karez and a test server, to pose as a warehouse or to cut connections.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use super::{Server, portable};

const SSL_REQUEST: [u8; 4] = 80_877_103u32.to_be_bytes();

pub struct Proxy {
    port: u16,
    shared: Arc<Mutex<Shared>>,
}

#[derive(Default)]
struct Shared {
    statements: Vec<String>,
    violations: Vec<String>,
    /// Decides for each statement whether its connection is cut right after the server gets it.
    saboteur: Option<Saboteur>,
    closed: bool,
}

type Saboteur = Box<dyn FnMut(&str) -> bool + Send>;

impl Proxy {
    pub fn start(server: Server) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (port, shared) = (listener.local_addr().unwrap().port(), Arc::new(Mutex::new(Shared::default())));
        let state = shared.clone();
        std::thread::spawn(move || {
            for client in listener.incoming().flatten().take_while(|_| !state.lock().unwrap().closed) {
                let state = state.clone();
                std::thread::spawn(move || {
                    let upstream = TcpStream::connect(("127.0.0.1", server.port())).unwrap();
                    relay(server, &client, &upstream, &state).ok();
                    client.shutdown(Shutdown::Both).ok();
                    upstream.shutdown(Shutdown::Write).ok();
                });
            }
        });
        Self { port, shared }
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// As Karez sent them.
    pub fn statements(&self) -> Vec<String> {
        self.shared.lock().unwrap().statements.clone()
    }

    pub fn cut_after(&self, saboteur: impl FnMut(&str) -> bool + Send + 'static) {
        self.shared.lock().unwrap().saboteur = Some(Box::new(saboteur));
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.shared.lock().unwrap().closed = true;
        TcpStream::connect(("127.0.0.1", self.port)).ok();
        let violations = self.shared.lock().unwrap().violations.clone();
        assert!(violations.is_empty() || std::thread::panicking(), "not portable: {violations:#?}");
    }
}

fn read_body(mut client: &TcpStream) -> io::Result<Vec<u8>> {
    let mut length = [0; 4];
    client.read_exact(&mut length)?;
    let mut body = vec![0; u32::from_be_bytes(length) as usize - 4];
    client.read_exact(&mut body).map(|()| body)
}

fn framed(kind: &[u8], body: &[u8]) -> Vec<u8> {
    [kind, &(body.len() as u32 + 4).to_be_bytes(), body].concat()
}

fn relay(server: Server, mut client: &TcpStream, mut upstream: &TcpStream, shared: &Mutex<Shared>) -> io::Result<()> {
    [client, upstream].iter().try_for_each(|socket| socket.set_nodelay(true))?;
    let mut startup = read_body(client)?;
    if startup == SSL_REQUEST {
        client.write_all(b"N")?;
        startup = read_body(client)?;
    }
    upstream.write_all(&framed(&[], &startup))?;
    let (mut replies, mut back) = (upstream.try_clone()?, client.try_clone()?);
    std::thread::spawn(move || {
        io::copy(&mut replies, &mut back).ok();
        back.shutdown(Shutdown::Both).ok();
    });
    loop {
        let mut kind = [0];
        client.read_exact(&mut kind)?;
        let (mut body, mut cut) = (read_body(client)?, false);
        let mut shared = shared.lock().unwrap();
        let posing = server.posed_version().is_some();
        if let [b'Q' | b'P'] = kind {
            // A Parse message has the statement's name before its text.
            let start = if kind == *b"P" { 1 + body.iter().position(|&byte| byte == 0).unwrap() } else { 0 };
            let end = start + body[start..].iter().position(|&byte| byte == 0).unwrap();
            let sql = String::from_utf8(body[start..end].into()).unwrap();
            cut = shared.saboteur.as_mut().is_some_and(|saboteur| saboteur(&sql));
            if posing {
                shared.violations.extend(portable::check_statement(server, &sql, kind == *b"P").err());
                body.splice(start..end, portable::for_postgres(server, &sql).into_bytes());
            }
            shared.statements.push(sql);
        } else if kind == *b"d" && posing {
            shared.violations.extend(portable::check_copy_data(&body).err());
        }
        drop(shared);
        if cut {
            client.shutdown(Shutdown::Both)?;
        }
        upstream.write_all(&framed(&kind, &body))?;
    }
}
