//! A pool of workers on one queue, to which finished work may add.

use std::{
    collections::VecDeque,
    sync::{Condvar, Mutex, PoisonError},
    thread,
};

use anyhow::{Result, anyhow};

struct Queue<J> {
    waiting: VecDeque<J>,
    running: usize,
}

/// Starts the jobs in order. The jobs that one gives rise to start next. The first error ends all.
pub fn run<J: Send, R: Send>(
    jobs: Vec<J>,
    workers: usize,
    work: impl Fn(J) -> Result<(R, Vec<J>)> + Sync,
) -> Result<Vec<R>> {
    if jobs.is_empty() {
        return Ok(Vec::new());
    }
    let (queue, changed) = (Mutex::new(Some(Queue { waiting: jobs.into(), running: 0 })), Condvar::new());
    let lock = || queue.lock().unwrap_or_else(PoisonError::into_inner);
    let next = || {
        let is_idle =
            |queue: &mut Option<Queue<J>>| queue.as_ref().is_some_and(|q| q.waiting.is_empty() && q.running > 0);
        let mut queue = changed.wait_while(lock(), is_idle).unwrap_or_else(PoisonError::into_inner);
        let queue = queue.as_mut()?;
        queue.waiting.pop_front().inspect(|_| queue.running += 1)
    };
    let worker = || {
        // However a worker ends, there is nothing more for any other to start.
        let _close = OnDrop(|| {
            let _jobs = lock().take();
            changed.notify_all();
        });
        let mut results = Vec::new();
        while let Some(job) = next() {
            let (result, more) = work(job)?;
            results.push(result);
            if let Some(queue) = lock().as_mut() {
                queue.running -= 1;
                if !more.is_empty() {
                    more.into_iter().for_each(|job| queue.waiting.push_front(job));
                    changed.notify_all();
                }
            }
        }
        anyhow::Ok(results)
    };
    thread::scope(|scope| {
        let workers: Vec<_> = (0..workers).map(|_| scope.spawn(worker)).collect();
        let ends: Vec<_> = workers.into_iter().map(|worker| worker.join()).collect();
        let lists = ends.into_iter().map(|end| end.map_err(|_| anyhow!("a worker panicked"))?);
        Ok(lists.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    })
}

struct OnDrop<F: Fn()>(F);

impl<F: Fn()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn jobs_that_others_give_rise_to_are_all_run() {
        let work = |n: u32| Ok((n, if n < 64 { vec![2 * n, 2 * n + 1] } else { Vec::new() }));
        let mut done = run(vec![1], 4, work).unwrap();
        done.sort_unstable();
        assert_eq!(done, (1..128).collect::<Vec<_>>());
    }

    #[test]
    fn an_error_wakes_the_workers_that_wait() {
        assert!(run(vec![1], 4, |_| -> Result<((), Vec<u8>)> { Err(anyhow!("no")) }).is_err());
    }
}
