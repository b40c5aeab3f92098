//! The 32-bit calls, from a 32-bit program and from a 64-bit one.
//!
//! `mov` and `int 0x80` are encoded alike in both modes, so one piece of code is given each kind of ELF header.

use std::fs::{self, Permissions};
use std::net::{TcpListener, UdpSocket};
use std::os::unix::fs::PermissionsExt;

use anyhow::Result;

use crate::case::Case;
use crate::expected::{
    Expected, attr, connect, create, create_folder, delete, effect, exec, link, rename, symbolic_link, truncate, write,
};
use crate::scene::Scene;
use crate::sys::{execute, sockaddr};

pub const CASES: &[Case] = crate::cases![program_of_32_bits, int_80_from_64_bits];

const BASE: u32 = 0x0800_0000;
const CODE: u32 = 0x100;
const DATA: u32 = 0x1000;
/// The lowest free descriptor, which each open therefore returns.
const OPEN: u32 = 3;

#[derive(Default)]
struct Program {
    code: Vec<u8>,
    data: Vec<u8>,
    effects: Vec<Expected>,
}

impl Program {
    fn bytes(&mut self, bytes: impl AsRef<[u8]>) -> u32 {
        let address = BASE + DATA + self.data.len() as u32;
        self.data.extend(bytes.as_ref().iter().chain(&[0]));
        address
    }

    fn words(&mut self, words: &[u32]) -> u32 {
        self.bytes(words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())
    }

    /// Adds a call, after which the program crashes unless it succeeded.
    fn call(&mut self, number: u32, arguments: &[u32], effect: impl Into<Option<Expected>>) {
        // `mov` to eax, ebx, ecx, edx, esi, edi and ebp.
        for (opcode, value) in [0xb8, 0xbb, 0xb9, 0xba, 0xbe, 0xbf, 0xbd].iter().zip([number].iter().chain(arguments)) {
            self.code.extend([*opcode].into_iter().chain(value.to_le_bytes()));
        }
        // int 0x80; cmp eax, -4095; jb +2; ud2
        self.code.extend([0xcd, 0x80, 0x3d, 0x01, 0xf0, 0xff, 0xff, 0x72, 0x02, 0x0f, 0x0b]);
        self.effects.extend(effect.into());
    }

    fn close(&mut self) {
        self.call(6, &[OPEN], None);
    }

    fn elf(&self, is_64_bit: bool) -> Vec<u8> {
        let size = DATA + self.data.len() as u32;
        let header: &[u32] = if is_64_bit {
            &[0x464c_457f, 0x1_0102, 0, 0, 0x3e_0002, 1, BASE + CODE, 0, 64, 0, 0, 0, 0, 56 << 16 | 64, 1, 0]
        } else {
            &[0x464c_457f, 0x1_0101, 0, 0, 0x03_0002, 1, BASE + CODE, 52, 0, 0, 32 << 16 | 52, 1, 0]
        };
        let segment: &[u32] = match is_64_bit {
            true => &[1, 7, 0, 0, BASE, 0, BASE, 0, size, 0, size, 0, 4096, 0],
            false => &[1, 0, BASE, BASE, size, size, 7, 4096],
        };
        let mut elf: Vec<_> = header.iter().chain(segment).flat_map(|word| word.to_le_bytes()).collect();
        elf.resize(CODE as usize, 0);
        elf.extend(&self.code);
        elf.resize(DATA as usize, 0);
        [elf, self.data.clone()].concat()
    }

    fn file_calls(&mut self) {
        let [a, b, c, d, e] = ["a", "b", "c", "d", "e"].map(|name| self.bytes(name));
        let (here, new) = (libc::AT_FDCWD as u32, (libc::O_RDWR | libc::O_CREAT) as u32);
        self.call(5, &[a, new, 0o644], create("a"));
        self.call(4, &[OPEN, a, 1], write("a"));
        self.call(194, &[OPEN, 9, 0], truncate("a"));
        self.call(94, &[OPEN, 0o600], attr("mode", "a"));
        self.close();
        self.call(295, &[here, a, new, 0], None);
        self.call(192, &[0, 4096, libc::PROT_WRITE as u32, libc::MAP_SHARED as u32, OPEN, 0], write("a"));
        self.close();
        self.call(212, &[a, 1, 1], attr("owner", "a").by_name());
        self.call(182, &[a, 2, 2], attr("owner", "a").by_name());
        self.call(38, &[a, b], rename("a", "b"));
        self.call(9, &[b, c], link("b", "c"));
        self.call(83, &[b, d], symbolic_link("b", "d"));
        self.call(301, &[here, c, 0], delete("c"));
        self.call(39, &[e, 0o755], create_folder("e"));
        self.call(40, &[e], delete("e").marked("folder"));
    }

    fn socket_calls(&mut self, tcp: &TcpListener, udp: &UdpSocket) -> Result<()> {
        let (tcp, udp, own) = (tcp.local_addr()?, udp.local_addr()?, "127.0.7.1:7001".parse()?);
        let [to_tcp, to_udp, to_own] = [tcp, udp, own].map(|address| self.bytes(sockaddr(address)));
        let socket = |kind: i32| [libc::AF_INET as u32, kind as u32, 0];
        self.call(359, &socket(libc::SOCK_STREAM), None);
        self.call(362, &[OPEN, to_tcp, 16], connect(tcp));
        self.close();

        // Through `socketcall`: connect, sendto, and bind with listen.
        let (piece, arguments) = (self.words(&[to_udp, 1]), self.words(&[OPEN, to_tcp, 16]));
        self.call(359, &socket(libc::SOCK_STREAM), None);
        self.call(102, &[3, arguments], connect(tcp));
        self.close();
        let arguments = self.words(&[OPEN, to_udp, 1, 0, to_udp, 16]);
        self.call(359, &socket(libc::SOCK_DGRAM), None);
        self.call(102, &[11, arguments], connect(udp).by_name());
        self.close();
        let (binding, listening) = (self.words(&[OPEN, to_own, 16]), self.words(&[OPEN, 1]));
        self.call(359, &socket(libc::SOCK_STREAM), None);
        self.call(102, &[2, binding], None);
        self.call(102, &[4, listening], effect("listen", own));
        self.close();

        let message = self.words(&[to_udp, 16, piece, 1, 0, 0, 0]);
        self.call(359, &socket(libc::SOCK_DGRAM), None);
        self.call(370, &[OPEN, message, 0], connect(udp).by_name());
        Ok(())
    }
}

fn run(s: &Scene, is_64_bit: bool) -> Result<()> {
    let (tcp, udp) = (TcpListener::bind("127.0.7.1:0")?, UdpSocket::bind("127.0.7.1:0")?);
    let mut program = Program::default();
    program.file_calls();
    program.socket_calls(&tcp, &udp)?;
    let name = program.bytes(super::TRUE);
    let argv = program.words(&[name, name, 0]);
    program.call(11, &[name, argv, 0], exec(super::TRUE).args(&[super::TRUE]));
    fs::write("program", program.elf(is_64_bit))?;
    fs::set_permissions("program", Permissions::from_mode(0o755))?;

    s.start()?;
    s.in_child(|| {
        s.expect(exec("program"))?;
        let path = s.folder.join("program").display().to_string();
        program.effects.into_iter().try_for_each(|one| s.expect(one.with(|facts| facts.program = path.clone())))?;
        Ok(execute("./program", &["program"]).map(drop)?)
    })
}

fn program_of_32_bits(s: &Scene) -> Result<()> {
    run(s, false)
}

fn int_80_from_64_bits(s: &Scene) -> Result<()> {
    run(s, true)
}
