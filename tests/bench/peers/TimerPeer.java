import java.util.Date;
import java.util.Timer;
import java.util.TimerTask;

/** java.util.Timer, purged once after each batch of cancellations. */
final class TimerPeer extends Timers<TimerTask> {
    private final Timer timer = new Timer();

    public static void main(String[] arguments) {
        new TimerPeer().measureAndExit(arguments);
    }

    /** Static, so that a task carries no reference to the peer. */
    private static final class Task extends TimerTask {
        @Override
        public void run() {
            Driver.TALLY.add();
        }
    }

    @Override
    TimerTask schedule(long delay) {
        TimerTask task = new Task();
        timer.schedule(task, delay / Driver.MILLISECOND);
        return task;
    }

    @Override
    boolean cancel(TimerTask task) {
        return task.cancel();
    }

    @Override
    void purge() {
        timer.purge();
    }

    /** Timer knows only milliseconds, so its jobs are planned on whole ones. */
    @Override
    void measureOther(String workload, int periods) throws InterruptedException {
        Driver.verify(workload.equals("lateness"), "no such workload");
        Driver.Beats beats = new Driver.Beats(periods);
        long period = Driver.Beats.PERIOD / Driver.MILLISECOND;
        long start = System.currentTimeMillis() + 2 * period;

        for (int i = 0; i < Driver.Beats.COUNT; i++) {
            int job = i;
            long first = start + i * period / Driver.Beats.COUNT;
            timer.scheduleAtFixedRate(new TimerTask() {
                @Override
                public void run() {
                    beats.record(job, first * Driver.MILLISECOND, Driver.wallClock());
                }
            }, new Date(first), period);
        }
        beats.awaitAndReport();
    }
}
