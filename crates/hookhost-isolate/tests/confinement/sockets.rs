//! The network, and other programs' sockets.

use std::net::{TcpListener, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};

use hookhost_discovery::Grants;

use crate::cell::in_each_cell;

fn perl(code: &str) -> String {
    format!("perl -MSocket -e '{code} or die $!'")
}

#[test]
fn the_network_takes_its_grant() {
    in_each_cell(|cell| {
        let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
        let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
        let to = |it: std::net::SocketAddr| {
            format!(r#"pack_sockaddr_in({}, inet_aton("localhost"))"#, it.port())
        };
        let scripts = [
            format!(
                "socket(S, AF_INET, SOCK_STREAM, 0) and connect(S, {})",
                to(tcp.local_addr().unwrap())
            ),
            format!(
                "socket(S, AF_INET, SOCK_DGRAM, 0) and send(S, 1, 0, {})",
                to(udp.local_addr().unwrap())
            ),
        ];
        for script in &scripts {
            cell.refuses(&perl(script));
        }
        cell.refuses(&perl("socket(S, AF_INET6, SOCK_STREAM, 0)"));

        cell.grants = Grants::default().net(true);
        for script in &scripts {
            cell.allows(&perl(script));
        }
        assert_eq!(udp.recv(&mut [0; 8]).unwrap(), 1);
        cell.allows("for f in /etc/resolv.conf /etc/ssl/certs/*.crt; do [ ! -e $f ] || cat $f > /dev/null; done");
        cell.refuses(&perl("socket(S, AF_INET, SOCK_RAW, 1)"));
        for family in [libc::AF_PACKET, libc::AF_VSOCK] {
            cell.refuses(&perl(&format!("socket(S, {family}, SOCK_DGRAM, 0)")));
        }
        assert_eq!(
            cell.errno(libc::SYS_io_uring_setup, r#"1, "\0" x 120"#),
            libc::ENOSYS
        );
    });
}

#[test]
fn other_programs_unix_sockets_stay_closed_whatever_is_granted() {
    in_each_cell(|cell| {
        let name = cell.path("abstract").display().to_string();
        let address = SocketAddr::from_abstract_name(&name).unwrap();
        let _listeners = (
            UnixListener::bind(cell.path("home/project/stream")).unwrap(),
            UnixDatagram::bind(cell.path("home/project/datagram")).unwrap(),
            UnixListener::bind_addr(&address).unwrap(),
        );
        let scripts = [
            r#"socket(S, AF_UNIX, SOCK_STREAM, 0) and connect(S, pack_sockaddr_un("stream"))"#,
            r#"socket(S, AF_UNIX, SOCK_DGRAM, 0) and send(S, 1, 0, pack_sockaddr_un("datagram"))"#,
            r#"socketpair(S, T, AF_UNIX, SOCK_DGRAM, 0) and send(S, 1, 0, pack_sockaddr_un("datagram"))"#,
            r#"socketpair(S, T, AF_UNIX, SOCK_RAW, 0) and send(S, 1, 0, pack_sockaddr_un("datagram"))"#,
            &format!(
                r#"socket(S, AF_UNIX, SOCK_STREAM, 0) and connect(S, pack("S", AF_UNIX) . "\0{name}")"#
            ),
        ];
        cell.grants = Grants::default().net(true).write(".");
        for script in scripts {
            cell.refuses(&perl(script));
        }
        cell.allows(&perl(
            "socketpair(S, T, AF_UNIX, SOCK_STREAM, 0) and send(S, 1, 0)",
        ));
        cell.grants = Grants::default().confine(false);
        for script in scripts {
            cell.allows(&perl(script));
        }
    });
}
