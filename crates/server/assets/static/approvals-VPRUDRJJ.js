import{m as a,n as b,o as c}from"./chunk-77ZHRAUJ.js";import"./chunk-VHQACWU6.js";import"./chunk-EXIPOXXY.js";export{a as ARMING_MS,c as Approvals,b as approvalText};
