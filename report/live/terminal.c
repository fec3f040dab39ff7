#include "report/live/terminal.h"

#include "report/text/text.h"

#include <ansi_terminfo.h>
#include <curses.h>
#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

enum {
    ESCAPE_DELAY_MS = 50,
    COLOUR_COUNT = 8
};

static SCREEN *screen;
static bool uses_colour;
static bool (*is_foreground)(void);

void terminal_release(void)
{
    if (screen && !isendwin() && is_foreground())
        endwin();
}

static void release_and_die(int number)
{
    terminal_release();
    raise(number);
}

static sigset_t polled_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGWINCH);
    sigaddset(&signals, SIGCONT);
    return signals;
}

/* Ctrl-C, Ctrl-Z and their like are the caller's to handle, between pauses. */
static void arrange_signals(void)
{
    static const int fatal[] = {SIGABRT, SIGALRM, SIGBUS,  SIGFPE,
                                SIGILL,  SIGSEGV, SIGTRAP, SIGXCPU};
    const struct sigaction dying = {.sa_handler = release_and_die, .sa_flags = SA_RESETHAND};
    for (size_t i = 0; i < G_N_ELEMENTS(fatal); i++)
        sigaction(fatal[i], &dying, NULL);
    sigset_t polled = polled_signals();
    sigprocmask(SIG_BLOCK, &polled, NULL);
}

static SCREEN *new_screen(void)
{
    struct sigaction on_stop;
    sigaction(SIGTSTP, NULL, &on_stop);
    use_env(false);
    use_tioctl(true);
    SCREEN *made = newterm(NULL, stdout, stdin);
    if (!made) {
        g_setenv("TERMINFO", ANSI_TERMINFO, true);
        made = newterm("stackpause-ansi", stdout, stdin);
    }
    sigaction(SIGTSTP, &on_stop, NULL);
    return made;
}

static void set_modes(void)
{
    const char *no_colour = g_getenv("NO_COLOR");
    uses_colour = !(no_colour && *no_colour) && has_colors() && start_color() == OK &&
                  use_default_colors() == OK;
    for (int colour = 0; uses_colour && colour < COLOUR_COUNT; colour++)
        init_pair((short)(colour + 1), (short)colour, -1);
    cbreak();
    noecho();
    nodelay(stdscr, true);
    keypad(stdscr, true);
    set_escdelay(ESCAPE_DELAY_MS);
    typeahead(-1);
    curs_set(0);

    /* Ctrl-S would block the thread that supervises the pauses. */
    struct termios modes;
    tcgetattr(STDOUT_FILENO, &modes);
    modes.c_iflag &= ~IXON;
    tcsetattr(STDOUT_FILENO, TCSANOW, &modes);
    def_prog_mode();
}

bool terminal_open(bool (*is_job_in_foreground)(void), GError **error)
{
    static const char cure[] = "without one, stackpause -p PID --every 5s repeats the listing";
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return FAIL(error, ERROR_USAGE, "top needs a terminal (ssh -t, docker exec -it); %s", cure);
    /* In the background this stops us, before we take the shell's modes for the usual ones. */
    tcdrain(STDOUT_FILENO);
    is_foreground = is_job_in_foreground;
    setlocale(LC_CTYPE, "");
    arrange_signals();
    screen = new_screen();
    if (!screen || !tigetstr("cup")) {
        terminal_close();
        return FAIL(error, ERROR_USAGE, "top needs a terminal that can move its cursor (TERM); %s",
                    cure);
    }
    set_modes();
    return true;
}

void terminal_close(void)
{
    terminal_release();
    g_clear_pointer(&screen, delscreen);
}

TerminalState terminal_poll(void)
{
    struct pollfd output = {.fd = STDOUT_FILENO, .events = POLLOUT};
    poll(&output, 1, 0);
    if (output.revents & (POLLHUP | POLLERR))
        return TERMINAL_GONE;
    if (!output.revents || !is_foreground())
        return TERMINAL_AWAY;
    sigset_t polled = polled_signals();
    int number = sigtimedwait(&polled, NULL, &(struct timespec){0});
    if (number < 0 && !isendwin())
        return TERMINAL_READY;
    /* SIGSTOP gives no warning, and the shell has set its own modes since. */
    if (number == SIGCONT)
        terminal_release();
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
        resize_term(size.ws_row, size.ws_col);
    erase();
    terminal_forget();
    refresh();
    return TERMINAL_CHANGED;
}

int terminal_width(void)
{
    return COLS;
}

int terminal_height(void)
{
    return LINES;
}

int terminal_read_key(void)
{
    static const int presses[][2] = {
        {ERR, PRESS_NONE},          {KEY_UP, PRESS_UP},
        {KEY_DOWN, PRESS_DOWN},     {KEY_LEFT, PRESS_LEFT},
        {KEY_RIGHT, PRESS_RIGHT},   {KEY_PPAGE, PRESS_PAGE_UP},
        {KEY_HOME, PRESS_HOME},     {KEY_NPAGE, PRESS_PAGE_DOWN},
        {KEY_END, PRESS_END},       {KEY_BACKSPACE, PRESS_BACKSPACE},
        {'\177', PRESS_BACKSPACE},  {KEY_ENTER, PRESS_ENTER},
        {KEY_BTAB, PRESS_BACK_TAB},
    };
    int key = getch();
    for (size_t i = 0; i < G_N_ELEMENTS(presses); i++) {
        if (key == presses[i][0])
            return presses[i][1];
    }
    return key < KEY_MIN ? key : PRESS_OTHER;
}

/* Follows a code such as "\033[1;31m", and gives what comes after it. */
static const char *read_style(const char *code, attr_t *style)
{
    enum {
        BOLD = 1,
        DIM = 2,
        FIRST_COLOUR = 30
    };
    char *end = (char *)code + 1;
    do {
        long number = strtol(end + 1, &end, 10);
        if (number == 0)
            *style = A_NORMAL;
        else if (number == BOLD || number == DIM)
            *style |= number == BOLD ? A_BOLD : A_DIM;
        else if (uses_colour && number >= FIRST_COLOUR && number < FIRST_COLOUR + COLOUR_COUNT)
            *style |= COLOR_PAIR(number - FIRST_COLOUR + 1);
    } while (*end == ';');
    return end + (*end == 'm');
}

/* For a locale that is not UTF-8, and for a machine with no locales at all. */
static char stand_in(const char *character)
{
    static const char *const groups[] = {"#█▉▊▋▓▇▆", "|▌▍▎▏│├┤", ":▒░▅▄▃", "_▂▁",  "<←",
                                         ">→▸",      "^↑",       "v↓",     "~…±≈", "x×",
                                         "uµ",       "-·─–—",    "`└"};
    for (size_t i = 0; i < G_N_ELEMENTS(groups); i++) {
        if (strstr(groups[i], character))
            return groups[i][0];
    }
    return '?';
}

void terminal_put_line(int row, const char *text, bool highlighted)
{
    bool is_utf8 = g_str_equal(nl_langinfo(CODESET), "UTF-8");
    attr_t style = A_NORMAL;
    int room = COLS;
    if (mvhline(row, 0, ' ' | (highlighted ? A_REVERSE : A_NORMAL), COLS) == ERR)
        return;
    while (*text) {
        if (*text == '\033') {
            text = read_style(text, &style);
            continue;
        }
        char character[8];
        g_utf8_strncpy(character, text, 1);
        text += strlen(character);
        int width = text_width(character);
        if ((room -= width) < 0)
            break;
        attrset(highlighted ? A_REVERSE | (style & A_BOLD) : style);
        if (is_utf8 || !character[1])
            addstr(character);
        else
            while (width--)
                addch(stand_in(character));
    }
}

void terminal_show(void)
{
    refresh();
}

void terminal_forget(void)
{
    clearok(curscr, true);
}
