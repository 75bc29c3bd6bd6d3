//! Writes every file of an edit or none, each in the encoding that it had.

use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use sightline_proto::Status;
use tempfile::NamedTempFile;

use super::plan::FileEdit;
use crate::Result;

pub fn all_or_nothing(files: &[FileEdit]) -> Result<()> {
    let failed = |file: &FileEdit, error: io::Error| {
        Status::failed_precondition(format!("cannot write {}, so nothing was changed: {error}", file.name))
    };
    let mut staged = Vec::new();
    for file in files {
        let bytes = file.after.as_ref().map(|text| encoded(file, text)).transpose()?;
        // Closed at once, so that a wide rename does not run out of descriptors.
        let copy = bytes.map(|bytes| stage(&file.path, &bytes).map(NamedTempFile::into_temp_path));
        staged.push(copy.transpose().map_err(|error| failed(file, error))?);
    }
    if let Some(file) = files.iter().find(|file| std::fs::read(&file.path).ok() != file.bytes) {
        return Err(Status::aborted(format!("{} changed meanwhile, so nothing was written; ask again", file.name)));
    }
    for (done, (file, copy)) in files.iter().zip(staged).enumerate() {
        let outcome = match copy {
            Some(copy) => copy.persist(&file.path).map_err(io::Error::from),
            None => std::fs::remove_file(&file.path),
        };
        if let Err(error) = outcome {
            let stuck: Vec<&str> =
                files[..done].iter().filter(|file| restore(file).is_err()).map(|file| &*file.name).collect();
            return Err(match stuck.is_empty() {
                true => failed(file, error),
                false => {
                    Status::data_loss(format!("cannot write {} ({error}), nor undo {}", file.name, stuck.join(", ")))
                }
            });
        }
    }
    Ok(())
}

/// A copy beside `path`, with its permissions, ready to take its place.
fn stage(path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder)?;
    let permissions = path.metadata().map_or(Permissions::from_mode(0o644), |metadata| metadata.permissions());
    if permissions.readonly() {
        return Err(io::Error::other("it is read-only"));
    }
    let mut copy = NamedTempFile::with_prefix_in(".sightline-", folder)?;
    copy.write_all(bytes)?;
    copy.as_file().set_permissions(permissions)?;
    copy.as_file().sync_data()?;
    Ok(copy)
}

fn restore(file: &FileEdit) -> io::Result<()> {
    match &file.bytes {
        Some(bytes) => Ok(stage(&file.path, bytes)?.into_temp_path().persist(&file.path)?),
        None => std::fs::remove_file(&file.path),
    }
}

fn encoded(file: &FileEdit, text: &str) -> Result<Vec<u8>> {
    let (Some(original), Some(before)) = (&file.bytes, &file.before) else { return Ok(text.into()) };
    let encoding = sightline_syntax::text::encoding_of(original);
    let mark = &original[..Encoding::for_bom(original).map_or(0, |(_, length)| length)];
    let encode = |text: &str| {
        let body: Vec<u8> = if encoding == UTF_16LE {
            text.encode_utf16().flat_map(u16::to_le_bytes).collect()
        } else if encoding == UTF_16BE {
            text.encode_utf16().flat_map(u16::to_be_bytes).collect()
        } else {
            let (body, _, lossy) = encoding.encode(text);
            (!lossy).then(|| body.into_owned())?
        };
        Some([mark, &body].concat())
    };
    // If the old text does not give the old bytes, writing would change more than the edit.
    encode(text).filter(|_| encode(before).as_ref() == Some(original)).ok_or_else(|| {
        let (name, encoding) = (&file.name, encoding.name());
        Status::failed_precondition(format!("{name} cannot be written back as {encoding}; save it as UTF-8 first"))
    })
}
