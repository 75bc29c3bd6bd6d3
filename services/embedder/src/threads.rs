//! A bounded set of threads for the model, at one priority.

use std::sync::Arc;

use parking_lot::Mutex;
use rten::ThreadPool;
use tokio::sync::Semaphore;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Priority {
    Normal,
    Low,
}

pub struct Threads {
    priority: Priority,
    permits: Arc<Semaphore>,
    /// Each pool is one thread. They are kept, as a thread's priority cannot be raised again.
    idle: Mutex<Vec<Arc<ThreadPool>>>,
}

impl Threads {
    pub fn new(count: usize, priority: Priority) -> Arc<Threads> {
        Arc::new(Threads { priority, permits: Arc::new(Semaphore::new(count)), idle: Mutex::default() })
    }

    /// Waits for a free thread, and runs `work` on it.
    pub async fn run<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Arc<ThreadPool>) -> T + Send + 'static,
    ) -> anyhow::Result<T> {
        let permit = self.permits.clone().acquire_owned().await?;
        let threads = self.clone();
        let running = tokio::task::spawn_blocking(move || {
            let idle = threads.idle.lock().pop();
            let thread = idle.unwrap_or_else(|| threads.start_one());
            let outcome = thread.run(|| work(&thread));
            threads.idle.lock().push(thread);
            drop(permit);
            outcome
        });
        Ok(running.await?)
    }

    fn start_one(&self) -> Arc<ThreadPool> {
        let thread = ThreadPool::with_num_threads(1);
        if self.priority == Priority::Low {
            thread.run(lower_this_threads_priority);
        }
        Arc::new(thread)
    }
}

fn lower_this_threads_priority() {
    // SAFETY: it takes no pointers. On Linux, niceness belongs to the calling thread.
    #[cfg(target_os = "linux")]
    unsafe {
        libc::nice(10);
    }
    // SAFETY: it takes no pointers.
    #[cfg(target_os = "macos")]
    unsafe {
        libc::pthread_set_qos_class_self_np(libc::qos_class_t::QOS_CLASS_UTILITY, 0);
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_background_threads_yield() {
        // SAFETY: it takes no pointers.
        let niceness = || unsafe { libc::nice(0) };
        let before = niceness();
        let on = async |priority| Threads::new(1, priority).run(move |_| niceness()).await.unwrap();
        assert_eq!(on(Priority::Low).await, (before + 10).min(19));
        assert_eq!((on(Priority::Normal).await, niceness()), (before, before));
    }
}
