import static org.quartz.JobBuilder.newJob;
import static org.quartz.SimpleScheduleBuilder.simpleSchedule;
import static org.quartz.TriggerBuilder.newTrigger;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.Statement;
import java.time.Instant;
import java.time.Month;
import java.time.ZoneOffset;
import java.util.Arrays;
import java.util.Date;
import java.util.Properties;
import java.util.TimeZone;
import org.quartz.CronExpression;
import org.quartz.CronScheduleBuilder;
import org.quartz.Job;
import org.quartz.JobDetail;
import org.quartz.JobExecutionContext;
import org.quartz.JobExecutionException;
import org.quartz.Scheduler;
import org.quartz.SchedulerException;
import org.quartz.SimpleScheduleBuilder;
import org.quartz.Trigger;
import org.quartz.TriggerBuilder;
import org.quartz.TriggerKey;
import org.quartz.impl.StdSchedulerFactory;
import org.quartz.listeners.JobListenerSupport;

/** Quartz, in memory and on PostgreSQL. A trigger stands for each of tickbox's timers or keys. */
public final class QuartzPeer extends Timers<TriggerKey> {
    private static final int MEMORY_JOBS = 1000;
    private static final int DURABLE_JOBS = 100;
    private static final int DURABLE_WORKERS = 25;
    private static final int FIRINGS = 10;
    private static final int CHECKED = 10_000;

    private static Driver.Beats beats;

    private final String variant;
    private Scheduler scheduler;
    private int triggers;

    private QuartzPeer(String variant) {
        this.variant = variant;
    }

    public static void main(String[] arguments) {
        new QuartzPeer(arguments.length > 2 ? arguments[2] : "").measureAndExit(arguments);
    }

    public static final class NoOp implements Job {
        @Override
        public void execute(JobExecutionContext context) {}
    }

    public static final class Beat implements Job {
        @Override
        public void execute(JobExecutionContext context) {
            long now = Driver.wallClock();
            Trigger trigger = context.getTrigger();
            int job = Integer.parseInt(trigger.getKey().getName());
            beats.record(job, trigger.getStartTime().getTime() * Driver.MILLISECOND, now);
        }
    }

    private static final class Counter extends JobListenerSupport {
        @Override
        public String getName() {
            return "tally";
        }

        @Override
        public void jobWasExecuted(JobExecutionContext context, JobExecutionException failure) {
            if (failure == null) Driver.TALLY.add();
        }
    }

    private static Properties settings(int workers) {
        Properties settings = new Properties();
        settings.put("org.quartz.scheduler.skipUpdateCheck", "true");
        settings.put("org.quartz.scheduler.batchTriggerAcquisitionMaxCount", "" + workers);
        settings.put("org.quartz.threadPool.threadCount", "" + workers);
        return settings;
    }

    private void open(Properties settings, Class<? extends Job> type, int jobs)
            throws SchedulerException {
        scheduler = new StdSchedulerFactory(settings).getScheduler();
        if (type == NoOp.class) scheduler.getListenerManager().addJobListener(new Counter());
        for (int i = 0; i < jobs; i++) {
            JobDetail job = newJob(type).withIdentity("n" + i).storeDurably().build();
            scheduler.addJob(job, true);
        }
    }

    private static SimpleScheduleBuilder runningAll() {
        return simpleSchedule().withMisfireHandlingInstructionIgnoreMisfires();
    }

    private static TriggerBuilder<Trigger> trigger(int number, int jobs) {
        return newTrigger().withIdentity(Integer.toString(number)).forJob("n" + number % jobs);
    }

    @Override
    void prepare() throws SchedulerException {
        open(settings(1), NoOp.class, MEMORY_JOBS);
        scheduler.start();
    }

    @Override
    TriggerKey schedule(long delay) {
        Date at = new Date(System.currentTimeMillis() + delay / Driver.MILLISECOND);
        Trigger trigger =
                trigger(triggers++, MEMORY_JOBS).startAt(at).withSchedule(runningAll()).build();
        try {
            scheduler.scheduleJob(trigger);
        } catch (SchedulerException problem) {
            throw new AssertionError(problem);
        }
        return trigger.getKey();
    }

    @Override
    boolean cancel(TriggerKey trigger) {
        try {
            return scheduler.unscheduleJob(trigger);
        } catch (SchedulerException problem) {
            throw new AssertionError(problem);
        }
    }

    @Override
    void measureOther(String workload, int size) throws Exception {
        switch (workload) {
            case "one-shots" -> Driver.report("runs/s", Driver.medianOfPasses(() -> oneShots(size)));
            case "repeating" -> Driver.report("runs/s", Driver.medianOfPasses(() -> repeating(size)));
            case "drain" -> measurePostgres(size);
            case "lateness" -> measureLateness(size);
            case "idle" -> idle(size);
            case "cron" -> measureCron(size);
            default -> super.measureOther(workload, size);
        }
    }

    private long startCounting(int size) throws SchedulerException {
        Driver.TALLY.reset(size);
        long start = System.nanoTime();
        scheduler.start();
        return start;
    }

    /** Shuts the scheduler down, and returns runs a second. */
    private double finishCounting(int size, long start) throws Exception {
        Driver.TALLY.await();
        long elapsed = System.nanoTime() - start;
        scheduler.shutdown(true);
        Driver.verify(Driver.TALLY.count() == size, "a trigger fired twice");
        return (double) size * Driver.SECOND / elapsed;
    }

    private double oneShots(int size) throws Exception {
        open(settings(2), NoOp.class, MEMORY_JOBS);
        long start = startCounting(size);
        for (int i = 0; i < size; i++) schedule(0);
        return finishCounting(size, start);
    }

    private double repeating(int size) throws Exception {
        int jobs = (size + FIRINGS - 1) / FIRINGS;
        open(settings(2), NoOp.class, jobs);
        for (int i = 0; i < jobs; i++) {
            var every = runningAll().withIntervalInMilliseconds(1).withRepeatCount(FIRINGS - 1);
            scheduler.scheduleJob(trigger(i, jobs).withSchedule(every).build());
        }
        return finishCounting(jobs * FIRINGS, startCounting(jobs * FIRINGS));
    }

    /** One node, so that locks are in memory; triggers are acquired in batches. */
    private Properties postgresSettings() {
        Properties settings = settings(DURABLE_WORKERS);
        String store = "org.quartz.jobStore.";
        String source = "org.quartz.dataSource.bench.";
        settings.put(store + "class", "org.quartz.impl.jdbcjobstore.JobStoreTX");
        settings.put(store + "driverDelegateClass", "org.quartz.impl.jdbcjobstore.PostgreSQLDelegate");
        settings.put(store + "dataSource", "bench");
        settings.put(store + "useProperties", "true");
        settings.put(store + "acquireTriggersWithinLock", "true");
        settings.put(source + "provider", "hikaricp");
        settings.put(source + "driver", "org.postgresql.Driver");
        settings.put(source + "URL", UnixSocketFactory.jdbcUrl(variant));
        settings.put(source + "maxConnections", "" + (DURABLE_WORKERS + 3));
        return settings;
    }

    private double durable(int size, Statement sql) throws Exception {
        open(postgresSettings(), NoOp.class, DURABLE_JOBS);
        for (int i = 0; i < size; i++)
            scheduler.scheduleJob(trigger(i, DURABLE_JOBS).withSchedule(runningAll()).build());
        sql.execute("ANALYZE");
        double rate = finishCounting(size, startCounting(size));

        try (ResultSet left = sql.executeQuery("SELECT 1 FROM qrtz_triggers")) {
            Driver.verify(!left.next(), "a completion was not stored");
        }
        return rate;
    }

    private void measurePostgres(int size) throws Exception {
        String schema = "/org/quartz/impl/jdbcjobstore/tables_postgres.sql";
        try (Connection database = DriverManager.getConnection(UnixSocketFactory.jdbcUrl(variant));
                Statement sql = database.createStatement();
                var tables = Scheduler.class.getResourceAsStream(schema)) {
            String create = new String(tables.readAllBytes(), "UTF-8");
            sql.execute(create);
            durable(size, sql);
            sql.execute(create);
            Driver.report("runs/s", durable(size, sql));
        }
    }

    /** Quartz knows only milliseconds, so its jobs are planned on whole ones. */
    private void measureLateness(int periods) throws Exception {
        int jobs = Driver.Beats.COUNT;
        long period = Driver.Beats.PERIOD / Driver.MILLISECOND;
        open(settings(2), Beat.class, jobs);
        beats = new Driver.Beats(periods);

        long start = System.currentTimeMillis() + 5 * period;
        for (int i = 0; i < jobs; i++) {
            var every = runningAll().withIntervalInMilliseconds(period).repeatForever();
            Date first = new Date(start + i * period / jobs);
            scheduler.scheduleJob(trigger(i, jobs).startAt(first).withSchedule(every).build());
        }
        scheduler.start();
        beats.awaitAndReport();
    }

    private void idle(int jobs) throws Exception {
        open(settings(2), NoOp.class, jobs);
        for (int i = 0; i < jobs; i++) {
            var leapDay = CronScheduleBuilder.cronSchedule("0 0 0 29 2 ?");
            scheduler.scheduleJob(trigger(i, jobs).withSchedule(leapDay).build());
        }
        scheduler.start();
        System.out.println("ready");
        Thread.sleep(Long.MAX_VALUE);
    }

    /** As in tickbox/cron.c. */
    private void measureCron(int size) throws Exception {
        String[] texts = variant.split(";");
        CronExpression[] expressions = new CronExpression[texts.length];
        for (int i = 0; i < texts.length; i++) {
            expressions[i] = new CronExpression(texts[i]);
            expressions[i].setTimeZone(TimeZone.getTimeZone("America/New_York"));
        }
        Driver.Random random = new Driver.Random(0);
        Date[] after = new Date[size];
        long[] next = new long[size];
        Arrays.setAll(after, i -> new Date((1798761600 + random.below(5 * 365 * 86400)) * 1000));

        Driver.report("ns", Driver.medianOfPasses(() -> {
            long start = System.nanoTime();
            for (int i = 0; i < size; i++)
                next[i] = expressions[i % texts.length].getTimeAfter(after[i]).getTime();
            return (double) (System.nanoTime() - start) / size;
        }));

        long sum = 0;
        for (int i = 0; i < size && i < CHECKED; i++) {
            Instant from = after[i].toInstant();
            Month month = from.atZone(ZoneOffset.UTC).getMonth();
            if (month != Month.MARCH && month != Month.NOVEMBER)
                sum += next[i] / 1000 - from.getEpochSecond();
        }
        Driver.report("checksum", sum);
    }
}
