package gossip

import (
	"bytes"
	"errors"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"
)

const (
	largestDatagram = 64 << 10
	// socketBuffer holds the answers to an urgent send to a thousand peers.
	socketBuffer = 2 << 20
	// errorRest keeps a socket that fails at once, say for want of files, from spinning.
	errorRest = 50 * time.Millisecond
)

// sockets is memberlist's network. Its own allocates 64 KB for each datagram that
// arrives, which in a large fleet is most of an agent's garbage.
type sockets struct {
	advertise netip.AddrPort
	udp       *net.UDPConn
	tcp       *net.TCPListener
	packets   chan *memberlist.Packet
	streams   chan net.Conn
	closed    chan struct{}
	closing   sync.Once
	loops     sync.WaitGroup
}

func openSockets(bind, advertise netip.AddrPort) (*sockets, error) {
	tcp, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(bind))
	if err != nil {
		return nil, err
	}
	udp, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(bind))
	if err != nil {
		return nil, errors.Join(err, tcp.Close())
	}
	// Linux cuts a size down to its limit, and macOS refuses it.
	for size := socketBuffer; size > 0; size /= 2 {
		if udp.SetReadBuffer(size) == nil {
			break
		}
	}
	s := &sockets{
		advertise: advertise, udp: udp, tcp: tcp,
		packets: make(chan *memberlist.Packet), streams: make(chan net.Conn), closed: make(chan struct{}),
	}
	s.loops.Go(s.read)
	s.loops.Go(s.accept)
	return s, nil
}

func (s *sockets) read() {
	buffer := make([]byte, largestDatagram)
	for {
		size, from, err := s.udp.ReadFrom(buffer)
		if err != nil {
			if !s.rest() {
				return
			}
			continue
		}
		select {
		case s.packets <- &memberlist.Packet{Buf: bytes.Clone(buffer[:size]), From: from, Timestamp: time.Now()}:
		case <-s.closed:
			return
		}
	}
}

func (s *sockets) accept() {
	for {
		conn, err := s.tcp.Accept()
		if err != nil {
			if !s.rest() {
				return
			}
			continue
		}
		select {
		case s.streams <- conn:
		case <-s.closed:
			_ = conn.Close() // Nothing was written.
			return
		}
	}
}

// rest waits after an error, and returns false if the sockets are closed.
func (s *sockets) rest() bool {
	select {
	case <-time.After(errorRest):
		return true
	case <-s.closed:
		return false
	}
}

func (s *sockets) PacketCh() <-chan *memberlist.Packet { return s.packets }
func (s *sockets) StreamCh() <-chan net.Conn           { return s.streams }

func (s *sockets) FinalAdvertiseAddr(string, int) (net.IP, int, error) {
	return s.advertise.Addr().Unmap().AsSlice(), int(s.advertise.Port()), nil
}

func (s *sockets) WriteTo(data []byte, addr string) (time.Time, error) {
	to, err := netip.ParseAddrPort(addr)
	if err == nil {
		_, err = s.udp.WriteTo(data, net.UDPAddrFromAddrPort(to))
	}
	return time.Now(), err
}

func (s *sockets) DialTimeout(addr string, timeout time.Duration) (net.Conn, error) {
	return net.DialTimeout("tcp", addr, timeout)
}

// Shutdown may be called again: memberlist calls it after only some failed starts.
func (s *sockets) Shutdown() (err error) {
	s.closing.Do(func() {
		close(s.closed)
		err = errors.Join(s.udp.Close(), s.tcp.Close())
		s.loops.Wait()
	})
	return err
}
