package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
)

// setter is a pflag.Value that passes its text to a function, for options whose type pflag does not have.
type setter struct {
	kind, text string
	set        func(string) error
}

func (v *setter) Type() string   { return v.kind }
func (v *setter) String() string { return v.text }

func (v *setter) Set(text string) error {
	v.text = text
	return v.set(text)
}

func boolFlag(flags *pflag.FlagSet, name, shorthand string, byDefault bool, usage string, set func(bool)) {
	value := &setter{kind: "bool", set: func(text string) error {
		b, err := strconv.ParseBool(text)
		set(b)
		return err
	}}
	if byDefault {
		value.text = "true"
	}
	flags.VarPF(value, name, shorthand, usage).NoOptDefVal = "true"
}

// optionalBool leaves the option nil unless the flag is given.
func optionalBool(flags *pflag.FlagSet, option **bool, name string, byDefault bool, usage string) {
	boolFlag(flags, name, "", byDefault, usage, func(b bool) { *option = &b })
}

// negatedBool is a flag that is on by default, for an option that says the opposite.
func negatedBool(flags *pflag.FlagSet, option *bool, name, usage string) {
	boolFlag(flags, name, "", true, usage, func(b bool) { *option = !b })
}

func countFlag(flags *pflag.FlagSet, name, byDefault, usage string, set func(int)) {
	flags.Var(&setter{kind: "int", text: byDefault, set: func(text string) error {
		n, err := strconv.Atoi(text)
		if err != nil || n < 0 {
			return errors.New("expected a whole number, 0 or more")
		}
		set(n)
		return nil
	}}, name, usage)
}

// optionalCount leaves the option nil unless the flag is given.
func optionalCount(flags *pflag.FlagSet, option **int, name, byDefault, usage string) {
	countFlag(flags, name, byDefault, usage, func(n int) { *option = &n })
}

// pairsFlag collects KEY=VALUE pairs, from repeats and from commas.
func pairsFlag(flags *pflag.FlagSet, option *map[string]string, name, usage string) {
	flags.Var(&setter{kind: "pairs", set: func(text string) error {
		for pair := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
			key, value, found := strings.Cut(pair, "=")
			if !found || key == "" {
				return fmt.Errorf("expected %q to have the form KEY=VALUE", pair)
			}
			if *option == nil {
				*option = map[string]string{}
			}
			(*option)[key] = value
		}
		return nil
	}}, name, usage)
}

// timeFlag takes RFC 3339 or a date.
func timeFlag(flags *pflag.FlagSet, option *time.Time, name, usage string) {
	flags.Var(&setter{kind: "time", set: func(text string) (err error) {
		for _, layout := range []string{time.RFC3339, time.DateOnly} {
			if *option, err = time.Parse(layout, text); err == nil {
				return nil
			}
		}
		return errors.New("expected a time such as 2024-03-01T15:04:05Z or 2024-03-01")
	}}, name, usage)
}

const noEffect = "Accepted for kapp's sake; has no effect"

// single is a string flag for which the last of several values must not win in silence.
type single struct {
	value *string
	// given, if not nil, is set with the value.
	given *bool
	times int
}

func (f *single) String() string { return *f.value }

func (*single) Type() string { return "string" }

// Set leaves the error to refuseRepeats, since cobra parses the flags twice to complete one.
func (f *single) Set(text string) error {
	if *f.value, f.times = text, f.times+1; f.given != nil {
		*f.given = true
	}
	return nil
}

func refuseRepeats(flags *pflag.FlagSet) (err error) {
	flags.Visit(func(flag *pflag.Flag) {
		if f, ok := flag.Value.(*single); ok && f.times > 1 {
			err = fmt.Errorf("--%s was given %d times, and takes one value; run the command once for each", flag.Name, f.times)
		}
	})
	return err
}

// listed wraps a single-valued flag and collects all its repeated and comma-separated values. Only a project uses them.
type listed struct {
	pflag.Value
	all *[]string
}

func (l listed) Set(text string) error {
	*l.all = append(*l.all, strings.Split(text, ",")...)
	return l.Value.Set(text)
}

func listValues(flag *pflag.Flag, all *[]string) { flag.Value = listed{flag.Value, all} }
