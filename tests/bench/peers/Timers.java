import java.util.ArrayList;
import java.util.Arrays;
import java.util.function.Consumer;

/** The workloads of timers.c, for a Java peer whose handles have the type T. */
abstract class Timers<T> {
    private static final int PRODUCERS = 4;

    /** Called before a workload of this class. */
    void prepare() throws Exception {}

    /** Schedules a task that adds to the tally. */
    abstract T schedule(long delay);

    /** Returns whether that prevented the run. */
    abstract boolean cancel(T timer);

    /** Frees what was cancelled, for a peer that has to be told. */
    void purge() {}

    /** Waits until the peer has put new timers in their final place. */
    void settle() throws InterruptedException {}

    /** Measures a workload that is this peer's own. */
    void measureOther(String workload, int size) throws Exception {
        throw new IllegalArgumentException(workload);
    }

    final void measureAndExit(String[] arguments) {
        Driver.runAndExit(() -> {
            int size = Integer.parseInt(arguments[1]);
            switch (arguments[0]) {
                case "cancel" -> measureCancel(size, 1);
                case "contend" -> measureCancel(size, PRODUCERS);
                case "memory" -> measureMemory(size);
                case "run" -> measureRun(size);
                default -> measureOther(arguments[0], size);
            }
            return null;
        });
    }

    private final class Batch {
        final long[] delays;
        final Object[] timers;
        final Driver.Random random;
        int cancelled;

        Batch(int seed, int size, long nearest) {
            random = new Driver.Random(seed);
            delays = new long[size];
            timers = new Object[size];
            Arrays.setAll(delays, i -> nearest + random.below(Driver.HOUR - nearest));
        }

        void scheduleAll() {
            for (int i = 0; i < delays.length; i++) timers[i] = schedule(delays[i]);
        }

        @SuppressWarnings("unchecked")
        void cancelAll() {
            int count = 0;
            for (Object timer : timers) count += cancel((T) timer) ? 1 : 0;
            cancelled = count;
            purge();
        }

        void shuffle() {
            for (int left = timers.length; left > 1; left--) {
                int chosen = (int) random.below(left);
                Object timer = timers[chosen];
                timers[chosen] = timers[left - 1];
                timers[left - 1] = timer;
            }
        }
    }

    private long timeOnThreads(Consumer<Batch> step, Iterable<Batch> batches) throws Exception {
        var threads = new ArrayList<Thread>();
        for (Batch batch : batches) threads.add(new Thread(() -> step.accept(batch)));

        long start = System.nanoTime();
        threads.forEach(Thread::start);
        for (Thread thread : threads) thread.join();
        return System.nanoTime() - start;
    }

    private void measureCancel(int size, int producers) throws Exception {
        prepare();
        int share = (size + producers - 1) / producers;
        var batches = new ArrayList<Batch>();
        for (int i = 0; i < producers; i++) batches.add(new Batch(i * share, share, Driver.SECOND));

        Driver.report("ns", Driver.medianOfPasses(() -> {
            Driver.TALLY.reset(Long.MAX_VALUE);
            long elapsed = timeOnThreads(Batch::scheduleAll, batches);
            batches.forEach(Batch::shuffle);
            elapsed += timeOnThreads(Batch::cancelAll, batches);

            long left = (long) share * producers - batches.stream().mapToInt(b -> b.cancelled).sum();
            for (int i = 0; i < 1000 && Driver.TALLY.count() < left; i++) Thread.sleep(1);

            // A Future reports success even when it is cancelled in mid-run, so more may have run.
            Driver.verify(Driver.TALLY.count() >= left, "a timer neither ran nor was cancelled");
            batches.forEach(batch -> Arrays.fill(batch.timers, null));
            return (double) elapsed / share / producers;
        }));
    }

    private void measureMemory(int size) throws Exception {
        prepare();
        Batch batch = new Batch(0, size, Driver.HOUR / 2);
        long before = Driver.liveBytes();
        batch.scheduleAll();
        settle();
        Driver.report("bytes", (double) (Driver.liveBytes() - before) / size);

        batch.cancelAll();
        Driver.verify(batch.cancelled == size, "a timer was not pending");
    }

    private void measureRun(int size) throws Exception {
        prepare();
        Driver.report("runs/s", Driver.medianOfPasses(() -> {
            Driver.TALLY.reset(size);
            long start = System.nanoTime();
            for (int i = 0; i < size; i++) schedule(0);
            Driver.TALLY.await();
            return (double) size * Driver.SECOND / (System.nanoTime() - start);
        }));
    }
}
