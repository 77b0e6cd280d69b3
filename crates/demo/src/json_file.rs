//! A value kept in a JSON file for each user, safe against crashes and against a second process using the same file.

use std::{
    fs::{self, File},
    io::{self, Write},
    marker::PhantomData,
    path::{Path, PathBuf},
};

use casement_apps::server::{Caller, Failure};
use ring::digest::{SHA256, digest};
use serde::{Serialize, de::DeserializeOwned};
use tokio::{sync::Mutex, task::spawn_blocking};

/// The file is the only copy: every call reads it, so a repair or another process's change is seen at once.
pub(crate) struct JsonFile<T> {
    data_dir: PathBuf,
    name: &'static str,
    /// Queues this process's writers, so that they do not each hold a thread while waiting for the file lock.
    turn: Mutex<()>,
    value: PhantomData<T>,
}

impl<T: Default + Serialize + DeserializeOwned + Send + 'static> JsonFile<T> {
    pub fn new(data_dir: PathBuf, name: &'static str) -> Self {
        Self { data_dir, name, turn: Mutex::new(()), value: PhantomData }
    }

    pub async fn read(&self, caller: &Caller) -> Result<T, Failure> {
        let path = self.path(caller);
        spawn_blocking(move || load(&path)).await?
    }

    /// Applies `change` and returns once the result is on disk. If it fails, the file stays as it was.
    pub async fn update<R: Send + 'static>(
        &self,
        caller: &Caller,
        change: impl FnOnce(&mut T) -> Result<R, Failure> + Send + 'static,
    ) -> Result<R, Failure> {
        let _turn = self.turn.lock().await;
        let path = self.path(caller);
        spawn_blocking(move || {
            let unsaved = |error| {
                Failure::new(format!("Cannot save {}: {error}. Check the folder's space and rights.", path.display()))
            };
            let _lock = lock(&path).map_err(unsaved)?;
            let mut value = load(&path)?;
            let outcome = change(&mut value)?;
            replace(&path, &serde_json::to_vec_pretty(&value)?).map_err(unsaved)?;
            Ok(outcome)
        })
        .await?
    }

    /// A user's id is hashed, since it may be long, hold slashes, or differ from another only in letter case.
    fn path(&self, Caller(user): &Caller) -> PathBuf {
        match user {
            Some(user) => {
                self.data_dir.join("users").join(hex::encode(digest(&SHA256, user.as_bytes()))).join(self.name)
            }
            None => self.data_dir.join(self.name),
        }
    }
}

fn load<T: Default + DeserializeOwned>(path: &Path) -> Result<T, Failure> {
    let bytes = match fs::read(path) {
        Ok(bytes) => bytes,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(T::default()),
        Err(error) => return Err(Failure::new(format!("Cannot read {}: {error}.", path.display()))),
    };
    serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes)).map_err(|error| {
        let path = path.display();
        Failure::new(format!(
            "{path} is damaged ({error}) and was left as it is. Repair it, or move it to start afresh."
        ))
    })
}

/// Locks a file beside the data, since the data file itself is replaced on every write.
fn lock(path: &Path) -> io::Result<File> {
    fs::create_dir_all(folder(path))?;
    let file = File::create(path.with_extension("lock"))?;
    file.lock()?;
    Ok(file)
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let draft = path.with_extension("tmp");
    let mut file = File::create(&draft)?;
    file.write_all(bytes)?;
    file.sync_all()?;
    fs::rename(draft, path)?;
    // The rename is durable once the folder is. Windows cannot open a folder this way.
    #[cfg(unix)]
    File::open(folder(path))?.sync_all()?;
    Ok(())
}

fn folder(path: &Path) -> &Path {
    path.parent().expect("a file's path has a parent")
}

#[cfg(test)]
mod tests {
    use super::*;

    const ANYONE: Caller = Caller(None);

    async fn push(file: &JsonFile<Vec<u32>>, number: u32) -> Result<(), Failure> {
        file.update(&ANYONE, move |numbers| {
            numbers.push(number);
            Ok(())
        })
        .await
    }

    #[tokio::test]
    async fn two_writers_lose_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new");
        let write = async |numbers: std::ops::Range<u32>| {
            let file = JsonFile::new(path.clone(), "numbers.json");
            for number in numbers {
                push(&file, number).await.unwrap();
            }
        };
        tokio::join!(write(0..10), write(10..20));
        let mut numbers: Vec<u32> = JsonFile::new(path, "numbers.json").read(&ANYONE).await.unwrap();
        numbers.sort();
        assert_eq!(numbers, Vec::from_iter(0..20));
    }

    #[tokio::test]
    async fn a_damaged_file_is_reported_and_kept_until_it_is_repaired() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("numbers.json");
        let file = JsonFile::new(folder.path().into(), "numbers.json");
        for damaged in [&b"[1, 2"[..], b"", b"{}", b"\xff\xfe"] {
            fs::write(&path, damaged).unwrap();
            assert!(push(&file, 3).await.unwrap_err().to_string().contains("numbers.json is damaged"));
            assert_eq!(fs::read(&path).unwrap(), damaged);
        }
        fs::write(&path, "\u{feff}[1,\r\n 2]\r\n").unwrap();
        push(&file, 3).await.unwrap();
        assert_eq!(file.read(&ANYONE).await.unwrap(), [1, 2, 3]);
    }

    #[tokio::test]
    async fn a_change_that_fails_halfway_is_not_saved() {
        let folder = tempfile::tempdir().unwrap();
        let file = JsonFile::new(folder.path().into(), "numbers.json");
        push(&file, 1).await.unwrap();
        let refused = file.update(&ANYONE, |numbers| {
            numbers.clear();
            Err::<(), _>(Failure::new("no"))
        });
        assert_eq!(refused.await, Err(Failure::new("no")));
        assert_eq!(file.read(&ANYONE).await.unwrap(), [1]);
    }
}
