//! Starts servers in a container without the engine's `exec`, which takes longer than all the rest of
//! a connection.
//!
//! Each role has a launcher in the container, with the user and the group that its servers get. It
//! greets the wrapper with one byte, and is sent a command with the client's three streams. It answers
//! with a second byte when it has taken them, and with the exit code when the server has ended.
//!
//! Each side asks the kernel who the other is, and goes on only if that is its own user and group.
//! So a launcher gives nobody a right that they do not have.

use std::convert::Infallible;
use std::fs::{self, File};
use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::net::Shutdown;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, ExitCode, ExitStatus, Stdio};
use std::thread;
use std::time::Duration;

use mcp_platform::names::RoleName;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::prctl::set_dumpable;
use nix::sys::socket::{getsockopt, sockopt};
use rustix::fs::{FileType, fstat};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use rustix::process::{Pid, PidfdFlags, pidfd_open};

use crate::Result;
use crate::command::Server;

const SOCKET: &str = "launcher.sock";
/// A launcher that is silent for this long is frozen, or has no core.
const GREETING_LIMIT: Duration = Duration::from_secs(3);
const MAX_REQUEST_BYTES: u64 = 1 << 16;
/// The room that three descriptors take beside a message.
const STREAMS_BYTES: usize = rustix::cmsg_space!(ScmRights(3));
/// As a shell ends when it cannot start a program.
const NOT_STARTED: u8 = 127;

/// Has the role's launcher run the server to its end. None means that no server was started, and
/// that the streams are untouched. A launcher that is not running is started for the next client.
pub fn run(server: &Server, role: &RoleName) -> Option<ExitCode> {
    let container = server.service.container.as_ref()?;
    let launcher = container.launcher.as_ref()?;
    let folder = launcher.folder_of(server.service.roles.iter().find(|it| it.name == *role)?);
    let (input, output, errors) = (io::stdin(), io::stdout(), io::stderr());
    let streams = [input.as_fd(), output.as_fd(), errors.as_fd()];
    // A terminal, a file or a folder would give the container a hold on something of the host.
    streams.iter().all(is_pipe_or_socket).then_some(())?;

    let Ok(connection) = UnixStream::connect(folder.join(SOCKET)) else {
        let mut start = server.engine_exec(container, "--detach");
        start.arg(container.name.as_str()).arg(&launcher.program).arg("launcher").arg(folder);
        let _ = start.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        return None;
    };
    let variables = server.variables.iter().map(|(name, value)| format!("{name}={value}"));
    let request = Request { variables: variables.collect(), words: server.service.command.clone() };
    hand_over(&connection, &request, &streams).ok()?;
    let lost = |_| {
        eprintln!("mcp-wrapper: the container {} has stopped; connect anew", container.name);
        ExitCode::FAILURE
    };
    Some(read_byte(&connection).map_or_else(lost, ExitCode::from))
}

/// Becomes the launcher of a folder, unless it has one.
pub fn serve(folder: &Path) -> Result<Infallible> {
    // It holds the streams of many members, and other processes share its user.
    set_dumpable(false)?;
    let lock = File::open(folder)?;
    lock.try_lock()?;
    let _ = fs::remove_file(folder.join(SOCKET));
    let listener = UnixListener::bind(folder.join(SOCKET))?;
    loop {
        // A client that gets no thread loses its connection, and turns to the engine.
        let work = |(connection, _)| thread::Builder::new().spawn(move || launch(&connection));
        if listener.accept().and_then(work).is_err() {
            thread::sleep(Duration::from_millis(100));
        }
    }
}

struct Request {
    /// Each is `NAME=value`.
    variables: Vec<String>,
    /// The program and its arguments.
    words: Vec<String>,
}

impl Request {
    /// A null byte ends each text, and an empty text ends the variables.
    fn to_text(&self) -> String {
        format!("{}\0\0{}", self.variables.join("\0"), self.words.join("\0"))
    }

    fn parse(text: &str) -> Option<Command> {
        let (variables, words) = text.split_once("\0\0")?;
        let mut words = words.split('\0');
        let mut command = Command::new(words.next()?);
        command.args(words).envs(variables.split('\0').filter_map(|it| it.split_once('=')));
        Some(command)
    }
}

fn hand_over(mut connection: &UnixStream, request: &Request, streams: &[BorrowedFd]) -> Result<()> {
    check_peer(connection)?;
    // Once the streams are sent it is too late to give up, since two servers might then share them.
    connection.set_read_timeout(Some(GREETING_LIMIT))?;
    read_byte(connection)?;
    connection.set_read_timeout(None)?;
    let mut room = [MaybeUninit::uninit(); STREAMS_BYTES];
    let mut attached = SendAncillaryBuffer::new(&mut room);
    attached.push(SendAncillaryMessage::ScmRights(streams));
    sendmsg(connection, &[IoSlice::new(&[0])], &mut attached, SendFlags::empty())?;
    connection.write_all(request.to_text().as_bytes())?;
    connection.shutdown(Shutdown::Write)?;
    Ok(read_byte(connection).map(drop)?)
}

fn launch(mut connection: &UnixStream) -> Option<()> {
    check_peer(connection).ok()?;
    connection.write_all(&[0]).ok()?;
    let [input, output, errors] = receive_streams(connection)?;
    let mut command =
        Request::parse(&io::read_to_string(connection.take(MAX_REQUEST_BYTES)).ok()?)?;
    let mut complaints = File::from(errors.try_clone().ok()?);
    connection.write_all(&[0]).ok()?;
    let server = command.stdin(input).stdout(output).stderr(errors).spawn();
    let code = match server.and_then(|server| end_with_wrapper(server, connection)) {
        Ok(status) => status.code().or(status.signal().map(|signal| 128 + signal))? as u8,
        Err(error) => {
            let program = command.get_program().display();
            let _ = writeln!(complaints, "mcp-wrapper: cannot start {program}: {error}");
            NOT_STARTED
        }
    };
    connection.write_all(&[code]).ok()
}

/// Waits for the server, and kills it if its wrapper goes first.
fn end_with_wrapper(mut server: Child, connection: &UnixStream) -> io::Result<ExitStatus> {
    if let Ok(process) = pidfd_open(Pid::from_child(&server), PidfdFlags::empty()) {
        // With no event asked for, only a hang-up of the connection counts.
        let mut ends = [
            PollFd::new(process.as_fd(), PollFlags::POLLIN),
            PollFd::new(connection.as_fd(), PollFlags::empty()),
        ];
        while poll(&mut ends, PollTimeout::NONE).is_err() {}
        server.kill()?;
    }
    server.wait()
}

fn receive_streams(connection: &UnixStream) -> Option<[OwnedFd; 3]> {
    let mut room = [MaybeUninit::uninit(); STREAMS_BYTES];
    let mut attached = RecvAncillaryBuffer::new(&mut room);
    // Without this flag, a server that starts at the same moment would inherit another's streams.
    let flags = RecvFlags::CMSG_CLOEXEC;
    recvmsg(connection, &mut [IoSliceMut::new(&mut [0])], &mut attached, flags).ok()?;
    match attached.drain().next()? {
        RecvAncillaryMessage::ScmRights(streams) => Vec::from_iter(streams).try_into().ok(),
        _ => None,
    }
}

fn check_peer(connection: &UnixStream) -> Result<()> {
    // rustix's form of this call fails for a peer outside the container, which has no process id.
    let peer = getsockopt(connection, sockopt::PeerCredentials)?;
    if (peer.uid(), peer.gid()) != (users::get_effective_uid(), users::get_effective_gid()) {
        return Err("the other end has another user or group".into());
    }
    Ok(())
}

fn is_pipe_or_socket(stream: &BorrowedFd) -> bool {
    let kind = fstat(stream).map(|status| FileType::from_raw_mode(status.st_mode));
    matches!(kind, Ok(FileType::Fifo | FileType::Socket))
}

fn read_byte(mut connection: &UnixStream) -> io::Result<u8> {
    let mut byte = [0];
    connection.read_exact(&mut byte).map(|()| byte[0])
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Gives the wrapper's connection, and the client's ends of the three streams.
    fn start(words: &[&str]) -> (UnixStream, io::PipeWriter, [io::PipeReader; 2]) {
        let (ours, theirs) = UnixStream::pair().unwrap();
        thread::spawn(move || launch(&theirs));
        let [(input, asked), (answer, output), (complaint, errors)] =
            [(); 3].map(|()| io::pipe().unwrap());
        let request = Request {
            variables: vec!["WHO=a=b c".into()],
            words: words.iter().map(|word| word.to_string()).collect(),
        };
        hand_over(&ours, &request, &[input.as_fd(), output.as_fd(), errors.as_fd()]).unwrap();
        (ours, asked, [answer, complaint])
    }

    /// Gives the exit code, the output and the errors of a command that is sent `question`.
    fn launched(words: &[&str]) -> (u8, String, String) {
        let (connection, mut asked, replies) = start(words);
        // A command that reads nothing may have ended by now.
        let _ = asked.write_all(b"question");
        drop(asked);
        let [answer, complaint] = replies.map(|it| io::read_to_string(it).unwrap());
        (read_byte(&connection).unwrap(), answer, complaint)
    }

    #[test]
    fn a_launched_server_ends_with_its_wrapper_though_its_input_is_open() {
        let (connection, _asked, [answer, _]) = start(&["/bin/sh", "-c", "exec sleep 100"]);
        drop(connection);
        let (ended, noticed) = std::sync::mpsc::channel();
        thread::spawn(move || ended.send(io::read_to_string(answer).unwrap()));
        assert_eq!(noticed.recv_timeout(Duration::from_secs(60)).unwrap(), "");
    }

    #[test]
    fn a_launched_server_has_its_clients_streams_and_its_exit_code_comes_back() {
        let script = r#"cat; printf '%s|' "$WHO" "$0" "$1" >&2; exit 3"#;
        let expected = (3, "question".into(), "a=b c||$last|".into());
        assert_eq!(launched(&["/bin/sh", "-c", script, "", "$last"]), expected);
        assert_eq!(launched(&["/bin/sh", "-c", "kill -KILL $$"]).0, 137);
        let (code, _, complaint) = launched(&["/no/such/server"]);
        assert!(code == 127 && complaint.contains("cannot start /no/such/server"), "{complaint}");
    }

    #[test]
    fn only_pipes_and_sockets_are_handed_into_a_container() {
        let (pipe, socket) = (io::pipe().unwrap().0, UnixStream::pair().unwrap().0);
        assert!([pipe.as_fd(), socket.as_fd()].iter().all(is_pipe_or_socket));
        for path in ["/", "/etc/passwd", "/dev/null"] {
            assert!(!is_pipe_or_socket(&File::open(path).unwrap().as_fd()), "{path}");
        }
    }
}
