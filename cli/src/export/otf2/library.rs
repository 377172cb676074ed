//! The OTF2 C library, loaded when it is needed so that building and installing need none.
//! All of this format's `unsafe` is here. The signatures are those of OTF2 3.

use anyhow::{Context, Result, ensure};
use libloading::Library;
use std::{
    ffi::{CStr, CString, c_char, c_void},
    os::unix::ffi::OsStrExt,
    path::Path,
    ptr,
    sync::OnceLock,
};

const NAMES: [&str; 4] =
    ["libotf2.so.10", "libopen-trace-format2.so.10", "libotf2.so", "libopen-trace-format2.so"];
const REMEDY: &str = "install OTF2 3 (Debian: libopen-trace-format2-10, Fedora and conda-forge: \
                      otf2), or load its module so that LD_LIBRARY_PATH finds libotf2.so";

type Handle = *mut c_void;
type Code = i32;

/// Declares the library's functions. Those that write one record also get a safe method.
macro_rules! functions {
    (
        plain { $($plain:ident = $plain_symbol:literal $signature:ty;)* }
        events { $($event:ident = $event_symbol:literal ($($field:ident: $type:ty),*);)* }
        definitions { $($definition:ident = $definition_symbol:literal ($($part:ident: $kind:ty),*);)* }
    ) => {
        pub struct Otf2 {
            $($plain: $signature,)*
            $($event: unsafe extern "C" fn(Handle, Handle, u64, $($type),*) -> Code,)*
            $($definition: unsafe extern "C" fn(Handle, $($kind),*) -> Code,)*
            _library: Library,
        }

        impl Otf2 {
            fn bind(library: Library) -> Result<Self, libloading::Error> {
                // SAFETY: the types are those of the headers, and the library outlives them.
                unsafe {
                    Ok(Self {
                        $($plain: *library.get(concat!("OTF2_", $plain_symbol).as_bytes())?,)*
                        $($event: *library.get(concat!("OTF2_EvtWriter_", $event_symbol).as_bytes())?,)*
                        $($definition: *library
                            .get(concat!("OTF2_GlobalDefWriter_Write", $definition_symbol).as_bytes())?,)*
                        _library: library,
                    })
                }
            }
        }

        #[expect(clippy::too_many_arguments, reason = "they are the C functions'")]
        impl Events<'_> {
            $(pub fn $event(&mut self, time: u64, $($field: $type),*) -> Result<()> {
                self.count += 1;
                let otf2 = self.archive.otf2;
                // SAFETY: the writer is open, and the attribute list may be null.
                otf2.check(unsafe { (otf2.$event)(self.handle, ptr::null_mut(), time, $($field),*) })
            })*
        }

        impl Definitions<'_> {
            $(pub fn $definition(&self, $($part: $kind),*) -> Result<()> {
                // SAFETY: the writer is open, and all arguments are numbers.
                self.otf2.check(unsafe { (self.otf2.$definition)(self.handle, $($part),*) })
            })*
        }
    };
}

functions! {
    plain {
        describe = "Error_GetDescription" unsafe extern "C" fn(Code) -> *const c_char;
        on_error = "Error_RegisterCallback" unsafe extern "C" fn(ErrorCallback, Handle) -> Handle;
        open = "Archive_Open"
            unsafe extern "C" fn(*const c_char, *const c_char, u8, u64, u64, u8, u8) -> Handle;
        close = "Archive_Close" unsafe extern "C" fn(Handle) -> Code;
        set_creator = "Archive_SetCreator" unsafe extern "C" fn(Handle, *const c_char) -> Code;
        set_flush = "Archive_SetFlushCallbacks"
            unsafe extern "C" fn(Handle, &'static FlushCallbacks, Handle) -> Code;
        set_serial = "Archive_SetSerialCollectiveCallbacks" unsafe extern "C" fn(Handle) -> Code;
        open_event_files = "Archive_OpenEvtFiles" unsafe extern "C" fn(Handle) -> Code;
        close_event_files = "Archive_CloseEvtFiles" unsafe extern "C" fn(Handle) -> Code;
        open_local_files = "Archive_OpenDefFiles" unsafe extern "C" fn(Handle) -> Code;
        close_local_files = "Archive_CloseDefFiles" unsafe extern "C" fn(Handle) -> Code;
        event_writer = "Archive_GetEvtWriter" unsafe extern "C" fn(Handle, u64) -> Handle;
        close_event_writer = "Archive_CloseEvtWriter" unsafe extern "C" fn(Handle, Handle) -> Code;
        local_writer = "Archive_GetDefWriter" unsafe extern "C" fn(Handle, u64) -> Handle;
        close_local_writer = "Archive_CloseDefWriter" unsafe extern "C" fn(Handle, Handle) -> Code;
        global_writer = "Archive_GetGlobalDefWriter" unsafe extern "C" fn(Handle) -> Handle;
        string = "GlobalDefWriter_WriteString"
            unsafe extern "C" fn(Handle, u32, *const c_char) -> Code;
        group = "GlobalDefWriter_WriteGroup"
            unsafe extern "C" fn(Handle, u32, u32, u8, u8, u32, u32, *const u64) -> Code;
        region = "GlobalDefWriter_WriteRegion"
            unsafe extern "C" fn(Handle, u32, u32, u32, u32, u8, u8, u32, u32, u32, u32) -> Code;
    }
    events {
        enter = "Enter" (region: u32);
        leave = "Leave" (region: u32);
        send = "MpiSend" (to: u32, comm: u32, tag: u32, bytes: u64);
        send_posted = "MpiIsend" (to: u32, comm: u32, tag: u32, bytes: u64, request: u64);
        send_completed = "MpiIsendComplete" (request: u64);
        receive = "MpiRecv" (from: u32, comm: u32, tag: u32, bytes: u64);
        receive_posted = "MpiIrecvRequest" (request: u64);
        receive_completed = "MpiIrecv" (from: u32, comm: u32, tag: u32, bytes: u64, request: u64);
        cancelled = "MpiRequestCancelled" (request: u64);
        collective_begin = "MpiCollectiveBegin" ();
        collective_end = "MpiCollectiveEnd" (op: u8, comm: u32, root: u32, sent: u64, received: u64);
        collective_posted = "NonBlockingCollectiveRequest" (request: u64);
        collective_completed = "NonBlockingCollectiveComplete"
            (op: u8, comm: u32, root: u32, sent: u64, received: u64, request: u64);
        put = "RmaPut" (window: u32, to: u32, bytes: u64, id: u64);
        get = "RmaGet" (window: u32, from: u32, bytes: u64, id: u64);
        atomic = "RmaAtomic" (window: u32, at: u32, kind: u8, sent: u64, received: u64, id: u64);
    }
    definitions {
        clock = "ClockProperties" (ticks_a_second: u64, first: u64, length: u64, wall_ns: u64);
        paradigm = "Paradigm" (paradigm: u8, name: u32, class: u8);
        node = "SystemTreeNode" (id: u32, name: u32, class: u32, parent: u32);
        process = "LocationGroup" (id: u32, name: u32, kind: u8, node: u32, creator: u32);
        location = "Location" (id: u64, name: u32, kind: u8, events: u64, process: u32);
        comm = "Comm" (id: u32, name: u32, group: u32, parent: u32, flags: u32);
        inter_comm = "InterComm" (id: u32, name: u32, one: u32, other: u32, common: u32, flags: u32);
        window = "RmaWin" (id: u32, name: u32, comm: u32, flags: u32);
    }
}

#[repr(C)]
struct FlushCallbacks {
    before: extern "C" fn(Handle, u8, u64, Handle, bool) -> u8,
    after: Option<extern "C" fn()>,
}

extern "C" fn always_flush(_: Handle, _: u8, _: u64, _: Handle, _: bool) -> u8 {
    1
}

static FLUSH: FlushCallbacks = FlushCallbacks { before: always_flush, after: None };

/// OTF2 tells of a failed write only through its error callback, and then returns success.
static FAILURE: OnceLock<Code> = OnceLock::new();

type ErrorCallback = extern "C" fn(Handle, Handle, u64, Handle, Code, Handle, Handle) -> Code;

extern "C" fn note_error(
    _: Handle,
    _: Handle,
    _: u64,
    _: Handle,
    code: Code,
    _: Handle,
    _: Handle,
) -> Code {
    // Warnings are negative.
    if code > 0 { *FAILURE.get_or_init(|| code) } else { code }
}

impl Otf2 {
    pub fn load() -> Result<Self> {
        // SAFETY: loading OTF2 has no effect beyond its own state.
        let mut found =
            NAMES.iter().filter_map(|name| unsafe { Library::new(name) }.ok()).peekable();
        let cause = if found.peek().is_some() { "is too old" } else { "was not found" };
        let usable = found.find_map(|library| Self::bind(library).ok());
        usable.with_context(|| format!("the OTF2 library {cause}: {REMEDY}"))
    }

    fn check(&self, code: Code) -> Result<()> {
        let code = FAILURE.get().copied().unwrap_or(code);
        // SAFETY: every code has a static description.
        let description = || unsafe { CStr::from_ptr((self.describe)(code)) };
        ensure!(code == 0, "OTF2 failed: {}", description().to_string_lossy());
        Ok(())
    }
}

fn opened(handle: Handle) -> Result<Handle> {
    Some(handle).filter(|handle| !handle.is_null()).context("OTF2 could not open a file")
}

/// An archive that is being written. After a failure it is left open: the command is about to end.
pub struct Archive<'a> {
    otf2: &'a Otf2,
    handle: Handle,
}

pub struct Events<'a> {
    archive: &'a Archive<'a>,
    handle: Handle,
    count: u64,
}

pub struct Definitions<'a> {
    otf2: &'a Otf2,
    handle: Handle,
}

impl<'a> Archive<'a> {
    pub fn create(otf2: &'a Otf2, folder: &Path, name: &str, ranks: u32) -> Result<Self> {
        const WRITE: u8 = 0;
        const POSIX: u8 = 1;
        const UNCOMPRESSED: u8 = 1;
        // Readers hold a chunk for each thread, and a chunk of definitions must hold any group.
        const LEAST_CHUNK: u64 = 256 << 10;
        let for_groups = (10 * u64::from(ranks)).next_power_of_two().clamp(LEAST_CHUNK, 16 << 20);
        let (folder, name) = (CString::new(folder.as_os_str().as_bytes())?, CString::new(name)?);
        let creator = CString::new(format!("{} {}", super::CREATOR, env!("CARGO_PKG_VERSION")))?;
        // SAFETY: the strings are copied, and each call gets the archive that was just opened.
        unsafe {
            (otf2.on_error)(note_error, ptr::null_mut());
            let (folder, name) = (folder.as_ptr(), name.as_ptr());
            let handle =
                (otf2.open)(folder, name, WRITE, LEAST_CHUNK, for_groups, POSIX, UNCOMPRESSED);
            let handle = opened(handle)?;
            otf2.check((otf2.set_flush)(handle, &FLUSH, ptr::null_mut()))?;
            otf2.check((otf2.set_serial)(handle))?;
            otf2.check((otf2.set_creator)(handle, creator.as_ptr()))?;
            otf2.check((otf2.open_event_files)(handle))?;
            otf2.check((otf2.open_local_files)(handle))?;
            Ok(Self { otf2, handle })
        }
    }

    /// Writes one location's events, and returns how many there were.
    pub fn location(&self, id: u64, write: impl FnOnce(&mut Events) -> Result<()>) -> Result<u64> {
        let Self { otf2, handle: archive } = *self;
        // SAFETY: the archive is open.
        let handle = opened(unsafe { (otf2.event_writer)(archive, id) })?;
        let mut events = Events { archive: self, handle, count: 0 };
        write(&mut events)?;
        // SAFETY: each writer is closed once. Readers expect the local definitions, though empty.
        unsafe {
            otf2.check((otf2.close_event_writer)(archive, handle))?;
            let local = opened((otf2.local_writer)(archive, id))?;
            otf2.check((otf2.close_local_writer)(archive, local))?;
        }
        Ok(events.count)
    }

    /// Writes the global definitions, and closes the archive.
    pub fn finish(self, write: impl FnOnce(&Definitions) -> Result<()>) -> Result<()> {
        let Self { otf2, handle } = self;
        // SAFETY: the archive is open until the last call, which no writer outlives.
        unsafe {
            otf2.check((otf2.close_event_files)(handle))?;
            otf2.check((otf2.close_local_files)(handle))?;
            write(&Definitions { otf2, handle: opened((otf2.global_writer)(handle))? })?;
            otf2.check((otf2.close)(handle))
        }
    }
}

impl Definitions<'_> {
    pub fn string(&self, id: u32, text: &str) -> Result<()> {
        let text = CString::new(text)?;
        // SAFETY: the writer is open, and copies the string.
        self.otf2.check(unsafe { (self.otf2.string)(self.handle, id, text.as_ptr()) })
    }

    pub fn group(&self, id: u32, name: u32, kind: u8, members: &[u64]) -> Result<()> {
        let (count, first) = (members.len().try_into()?, members.as_ptr());
        // SAFETY: the writer is open, and copies `count` members.
        let code =
            unsafe { (self.otf2.group)(self.handle, id, name, kind, super::MPI, 0, count, first) };
        self.otf2.check(code)
    }

    /// The texts are its name, description and file.
    pub fn region(
        &self,
        id: u32,
        texts: [u32; 3],
        role: u8,
        paradigm: u8,
        line: u32,
    ) -> Result<()> {
        let [name, description, file] = texts;
        // SAFETY: the writer is open, and all arguments are numbers.
        self.otf2.check(unsafe {
            (self.otf2.region)(
                self.handle,
                id,
                name,
                name,
                description,
                role,
                paradigm,
                0,
                file,
                line,
                line,
            )
        })
    }
}
