import{B as a}from"./chunk-562YEWVV.js";export{a as ChatApp};
