#include "wrapper/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/array.h"
#include "report/text.h"

static const int relayed[] = { SIGINT, SIGTERM, SIGUSR2, SIGUSR1, SIGHUP, SIGQUIT };
static volatile sig_atomic_t receiver;
static volatile sig_atomic_t leads_session;

void pf_wrapper_die(const char *what)
{
	pf_print_line(stderr, PF_WRAPPER ": %s: %s", what, strerror(errno));
	_exit(PF_EXIT_NOT_RUN);
}

void pf_wrapper_warn(const char *format, ...)
{
	char text[BUFSIZ];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	pf_print_line(stderr, PF_WRAPPER ": warning: %s", text);
}

const char *pf_temporary_directory(void)
{
	const char *directory = getenv("TMPDIR");

	return directory && *directory ? directory : P_tmpdir;
}

void pf_words_add(struct pf_words *words, const char *word)
{
	if (!PF_RESERVE(words->items, words->capacity, words->count + 2))
		pf_wrapper_die("cannot make a command line");
	words->items[words->count++] = (char *)word;
	words->items[words->count] = NULL;
}

/*
 * A terminal signals the whole job, so the child has had those already; but its hangup goes to the
 * session's leader alone.
 */
static void relay(int number, siginfo_t *info, void *context)
{
	int saved_errno = errno;

	(void)context;
	if (receiver > 0 && (info->si_code != SI_KERNEL || (number == SIGHUP && leads_session)))
		kill(receiver, number);
	errno = saved_errno;
}

static void start_relaying(sigset_t *ret)
{
	const struct sigaction action = { .sa_sigaction = relay,
					  .sa_flags = SA_SIGINFO | SA_RESTART };
	struct sigaction inherited;

	leads_session = getsid(0) == getpid();
	sigemptyset(ret);
	for (size_t i = 0; i < PF_ARRAY_SIZE(relayed); i++) {
		sigaddset(ret, relayed[i]);
		/* nohup means what it ignores; but perf takes SIGINT even as a shell's background
		 * job. */
		if (sigaction(relayed[i], NULL, &inherited) == 0 &&
		    (inherited.sa_handler != SIG_IGN || relayed[i] == SIGINT))
			sigaction(relayed[i], &action, NULL);
	}
}

/* `blocked` is the child's signal mask; NULL for ours. */
static pid_t spawn(const struct pf_child *child, const sigset_t *blocked)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	pid_t pid = -1;
	int error = 0;

	/* If it is inherited as ignored, the kernel discards every child's status. */
	signal(SIGCHLD, SIG_DFL);
	posix_spawn_file_actions_init(&actions);
	for (int fd = 0; !error && fd <= STDERR_FILENO; fd++)
		if (child->streams[fd])
			error = posix_spawn_file_actions_adddup2(&actions, child->streams[fd], fd);
	posix_spawnattr_init(&attributes);
	if (blocked) {
		posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
		posix_spawnattr_setsigmask(&attributes, blocked);
	}
	if (!error)
		error = posix_spawn(&pid, child->argv[0], &actions, &attributes, child->argv,
				    environ);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	errno = error;
	return error ? -1 : pid;
}

pid_t pf_child_start(const struct pf_child *child)
{
	sigset_t signals;
	sigset_t usual;

	start_relaying(&signals);
	sigprocmask(SIG_BLOCK, &signals, &usual);

	pid_t pid = spawn(child, child->is_shielded ? &signals : &usual);

	if (pid > 0 && !child->is_shielded)
		receiver = pid;
	sigprocmask(SIG_SETMASK, &usual, NULL);
	return pid;
}

int pf_child_wait(pid_t pid)
{
	int status;

	if (waitpid(pid, &status, 0) < 0)
		pf_wrapper_die("cannot wait for a program that it started");
	if (receiver == pid)
		receiver = 0;
	return status;
}

char *pf_child_ask(char *const *argv)
{
	int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
	char *reply = NULL;
	size_t capacity = 0;
	int ends[2];

	if (nothing < 0 || pipe2(ends, O_CLOEXEC) != 0)
		pf_wrapper_die(nothing < 0 ? "/dev/null" : "cannot make a pipe");

	pid_t pid =
		spawn(&(struct pf_child){ argv, .streams = { nothing, ends[1], ends[1] } }, NULL);
	FILE *output = pid < 0 ? NULL : fdopen(ends[0], "r");

	if (!output)
		pf_wrapper_die(argv[0]);
	close(nothing);
	close(ends[1]);
	if (getdelim(&reply, &capacity, '\0', output) < 0) {
		free(reply);
		reply = feof(output) ? strdup("") : NULL;
	}
	if (!reply)
		pf_wrapper_die(argv[0]);
	fclose(output);

	int status = pf_child_wait(pid);

	if (WIFSIGNALED(status))
		pf_end_as(status);
	return reply;
}

void pf_end_as(int status)
{
	if (WIFSIGNALED(status)) {
		/* The core that matters is the child's. */
		setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
		signal(WTERMSIG(status), SIG_DFL);
		raise(WTERMSIG(status));
	}
	_exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}
