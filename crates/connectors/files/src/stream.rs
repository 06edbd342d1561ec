//! A file's bytes as UTF-8: decompressed, decoded and without a byte order mark.

use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};
use karez_core::{Error, Result};

use crate::options::{Codec, FileOptions};
use crate::store::{File, Store, unreadable};

#[derive(Clone)]
pub struct Coding {
    pub store: Arc<dyn Store>,
    encoding: &'static Encoding,
    codec: Option<Codec>,
}

pub struct Stream {
    pub bytes: Box<dyn Read + Send>,
    pub encoding: &'static Encoding,
    /// How many of the file's own bytes have been read.
    pub progress: Arc<AtomicU64>,
}

impl Coding {
    pub fn new(store: Arc<dyn Store>, options: &FileOptions) -> Result<Self> {
        let encoding = karez_formats::encoding(options.encoding.as_deref())?;
        Ok(Self { store, encoding, codec: options.compress_codec })
    }

    fn codec(&self, file: &File) -> Codec {
        self.codec.unwrap_or(match file.path.rsplit('.').next().map(str::to_ascii_lowercase).as_deref() {
            Some("gz" | "gzip") => Codec::Gzip,
            Some("zst" | "zstd") => Codec::Zstd,
            _ => Codec::None,
        })
    }

    /// Whether a line break in the file's own bytes is one in its text, so that reading can start after it.
    pub fn can_start_midway(&self, file: &File) -> Result<bool> {
        Ok(self.codec(file) == Codec::None && self.open(file, 0..file.size.min(3), 0)?.encoding.is_ascii_compatible())
    }

    /// The text of the file's bytes in `range`, after the first `skip` bytes of that text.
    pub fn open(&self, file: &File, range: Range<u64>, skip: u64) -> Result<Stream> {
        self.try_open(file, range, skip).map_err(|error| self.failure(file, error))
    }

    fn try_open(&self, file: &File, range: Range<u64>, mut skip: u64) -> io::Result<Stream> {
        let (progress, codec, mut top) = (Arc::new(AtomicU64::new(0)), self.codec(file), Vec::new());
        let raw = |range| self.store.open(file, range).map_err(io::Error::other);
        let counted = |range| raw(range).map(|raw| Counted { raw, progress: progress.clone() });
        let (encoding, bytes): (_, Box<dyn Read + Send>) = if codec == Codec::None && range.start + skip > 0 {
            raw(0..3)?.read_to_end(&mut top)?;
            let (encoding, mark) = Encoding::for_bom(&top).unwrap_or((self.encoding, 0));
            let start = range.start.max(mark as u64) + if encoding == UTF_8 { std::mem::take(&mut skip) } else { 0 };
            progress.store(start - range.start, Ordering::Relaxed);
            (encoding, Box::new(counted(start..range.end)?))
        } else {
            let raw = counted(0..range.end)?;
            let mut plain: Box<dyn Read + Send> = match codec {
                Codec::None => Box::new(raw),
                Codec::Zstd => Box::new(zstd::Decoder::new(raw)?),
                Codec::Gzip => Box::new(flate2::read::MultiGzDecoder::new(raw)),
            };
            (&mut plain).take(3).read_to_end(&mut top)?;
            let (encoding, mark) = Encoding::for_bom(&top).unwrap_or((self.encoding, 0));
            (encoding, Box::new(Cursor::new(top.split_off(mark)).chain(plain)))
        };
        let mut bytes = if encoding == UTF_8 { bytes } else { Box::new(Transcoder::new(bytes, encoding)) };
        io::copy(&mut (&mut bytes).take(skip), &mut io::sink())?;
        Ok(Stream { bytes, encoding, progress })
    }

    pub fn failure(&self, file: &File, error: io::Error) -> Error {
        self.store.check_unchanged(file).err().unwrap_or_else(|| match error.downcast::<Error>() {
            Ok(error) => error,
            Err(error) if error.raw_os_error().is_some() => unreadable(&file.path, error),
            Err(error) => {
                unreadable(&file.path, error).hint("the file is cut short or damaged, or `compress_codec` is wrong")
            }
        })
    }
}

struct Counted {
    raw: Box<dyn Read + Send>,
    progress: Arc<AtomicU64>,
}

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.raw.read(buffer)?;
        self.progress.fetch_add(length as u64, Ordering::Relaxed);
        Ok(length)
    }
}

/// Turns each invalid sequence into a byte that is invalid in UTF-8 too, so that only its row is refused.
struct Transcoder {
    source: BufReader<Box<dyn Read + Send>>,
    /// `None` after the end.
    decoder: Option<Decoder>,
    text: Vec<u8>,
    unread: Range<usize>,
}

impl Transcoder {
    const BUFFER: usize = 64 << 10;

    fn new(source: Box<dyn Read + Send>, encoding: &'static Encoding) -> Self {
        let (source, decoder) =
            (BufReader::with_capacity(Self::BUFFER, source), encoding.new_decoder_without_bom_handling());
        Self { source, decoder: Some(decoder), text: vec![0; Self::BUFFER + 1], unread: 0..0 }
    }
}

impl Read for Transcoder {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(decoder) = self.decoder.as_mut().filter(|_| self.unread.is_empty()) {
            let raw = self.source.fill_buf()?;
            let last = raw.is_empty();
            let (result, read, written) =
                decoder.decode_to_utf8_without_replacement(raw, &mut self.text[..Self::BUFFER], last);
            self.source.consume(read);
            self.text[written] = 0xff;
            self.unread = 0..written + usize::from(matches!(result, DecoderResult::Malformed(..)));
            if last && result == DecoderResult::InputEmpty {
                self.decoder = None;
            }
        }
        let length = (&self.text[self.unread.clone()]).read(buffer)?;
        self.unread.start += length;
        Ok(length)
    }
}
